from cloudmap.cluster.progress import Progress
from cloudmap.cluster.session import Session
from cloudmap.job.cluster import ClusterSection
from cloudmap.store.folder import Folder


def session(output, client=None, **settings):
    return Session(ClusterSection(**settings), Folder(str(output)), Progress(), client)
