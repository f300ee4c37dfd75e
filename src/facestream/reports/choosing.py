"""Making a report or a day's list outside a server, which has no roster: the index of flags says whom to read."""

from facestream.errors import UsageError
from facestream.reports.day_list import DayChoice, DayList, check_choice, make_day_list
from facestream.reports.flag_index import flag_candidates, refresh_index
from facestream.reports.flags import check_rule
from facestream.reports.report import Report, make_flagged_report, make_report, require_store
from facestream.reports.timelines import seen_on
from facestream.session.opening import OpenSite
from facestream.visits import Window


def report_on(
    site: OpenSite,
    window: Window,
    min_visits: int,
    limit: int | None,
    *,
    flagged: bool,
    rule: str | None,
    to_check: bool,
) -> Report:
    session = site.session
    if flagged and to_check:
        raise UsageError("the flagged and those to check are listed apart; ask for one or the other")
    if not flagged and not to_check and rule is None:
        return make_report(session, window, min_visits, limit)
    check_rule(session, rule)
    require_store(session)
    refresh_index(session, site.client)
    return make_flagged_report(session, window, rule, min_visits, limit, to_check=to_check)


def day_list_on(site: OpenSite, choice: DayChoice, limit: int | None) -> DayList:
    session = site.session
    check_choice(session, choice)
    if not choice.is_of_flagged:
        return make_day_list(session, choice, seen_on(session, choice.day), 0, limit)
    refresh_index(session, site.client)
    return make_day_list(session, choice, flag_candidates(session, choice.day), 0, limit)
