"""Git, through the `git` program, so that hooks, signing and configuration apply as they do at a terminal."""

from codeplane.git.branches import Branches
from codeplane.git.history import HistoryReader
from codeplane.git.refs import RefReader
from codeplane.git.remotes import Remotes
from codeplane.git.resolution import Resolution
from generated.codeplane.models import RepoStatus

__all__ = ["GitOps", "RepoStatus"]


class GitOps(Resolution, Branches, Remotes, RefReader, HistoryReader):
    """Every git operation on one repository: `GitOps(path).status()`."""
