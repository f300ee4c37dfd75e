"""The features that every site has. To add one, add it here; docs/design.md tells how.

Their order is that of their hooks in the writer, of their events within a commit, and of their upgrades.
"""

from facestream.accounts.feature import ACCOUNTS
from facestream.accuracy.self_fit import SELF_FIT
from facestream.admin.upgrade import UPGRADE_OF_THE_CORE
from facestream.cameras.feature import CAMERAS
from facestream.cases.feature import CASES
from facestream.doors.feature import DOORS
from facestream.gates.feature import GATES
from facestream.people.feature import PEOPLE
from facestream.quotas.feature import QUOTAS
from facestream.recounts.feature import RECOUNTS
from facestream.repacking.feature import REPACKING
from facestream.reports.feature import REPORTS
from facestream.screening.feature import SCREENING
from facestream.session.feature import Feature
from facestream.tasks.feature import TASKS
from facestream.watchlists.feature import RETURNS, WATCHLISTS

FEATURES: list[Feature] = [
    UPGRADE_OF_THE_CORE,
    REPORTS,
    # Its part is the first to hear of an erasure, since it can refuse one, and nothing may have changed by then.
    PEOPLE,
    # A recounted track must be back with its person before the watchlists look at it.
    RECOUNTS,
    WATCHLISTS,
    # By now it is known who is exempt, and who has a watchlist's alert already.
    RETURNS,
    GATES,
    DOORS,
    CASES,
    CAMERAS,
    SCREENING,
    ACCOUNTS,
    SELF_FIT,
    TASKS,
    REPACKING,
    QUOTAS,
]
