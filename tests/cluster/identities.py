"""Temporary MinIO credentials that are limited by the policies of infra/aws."""

import json
import os

import botocore.session

from tests.cluster.processes import ROOT


def limited_to(policy, bucket):
    """Environment variables for the policy of that name on a bucket's s3:// URL."""
    text = (ROOT / "infra" / "aws" / "policies" / f"{policy}.json").read_text()
    text = text.replace("${bucket}", bucket.replace("s3://", "arn:aws:s3:::"))
    sts = botocore.session.Session().create_client(
        "sts", endpoint_url=os.environ["AWS_ENDPOINT_URL"]
    )
    granted = sts.assume_role(
        RoleArn="arn:aws:iam::123456789012:role/test",
        RoleSessionName="test",
        Policy=json.dumps(json.loads(text)),
    )["Credentials"]
    return {
        "AWS_ACCESS_KEY_ID": granted["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": granted["SecretAccessKey"],
        "AWS_SESSION_TOKEN": granted["SessionToken"],
    }


def file_system(variables):
    import s3fs

    key, secret, token = variables.values()
    return s3fs.S3FileSystem(key=key, secret=secret, token=token, use_listings_cache=False)
