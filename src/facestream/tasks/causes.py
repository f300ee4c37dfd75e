"""What the user is told when a task raises."""

import errno

from facestream.errors import FacestreamError
from facestream.inference.bugs import as_bug


def as_cause(error: BaseException) -> FacestreamError:
    if isinstance(error, FacestreamError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return FacestreamError("the disk is full; make room, and retry the job", "disk_full")
    if isinstance(error, OSError) and error.strerror:
        return FacestreamError(f"a file cannot be read or written: {error.strerror}", "file_failed")
    return as_bug(error)
