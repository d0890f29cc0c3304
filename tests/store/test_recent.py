from cloudmap.store.recent import Recent


def test_what_was_used_longest_ago_gives_way():
    recent = Recent(10)
    for address in "abac":
        recent.keep(address, address.encode() * 4)
    assert [recent.get(address) for address in "abc"] == [b"aaaa", None, b"cccc"]
    recent.keep("d", b"d" * 11)
    assert not any(map(recent.get, "abcd"))
