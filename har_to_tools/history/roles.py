"""Accumulating the roles that reach an operation. A crawl sees only part of an app, so a miss removes no role."""

from msgspec.structs import replace

from har_to_tools.catalog.model import Operation
from har_to_tools.har.roles import REFUSED_STATUSES
from har_to_tools.history.observation import Observation, OperationState
from har_to_tools.merge.matching import takes_id


def with_roles(operation: Operation, states: list[OperationState], observation: Observation) -> Operation:
    """Give an accumulated operation its roles. `states` are all those that it was merged from.

    A refusal removes a role. It takes two runs, with no success between them, if the refusal may be about something
    else: about one record, or about a check that lacked the app's signature.
    """
    old = [state.old for state in states if state.old]
    new = [state.new for state in states if state.new]
    rechecks = [recheck for known in old for recheck in observation.rechecks_of(known).items() if recheck[0]]

    def roles_of(versions: list[Operation]) -> set[str]:
        """Once a request has been sent, the roles of held ones no longer count."""
        counted = (version for version in versions if version.evidence.observed or not operation.evidence.observed)
        return {role for version in counted for role in version.roles}

    reached = roles_of(new) | {role for role, response in rechecks if response.works}
    refused = {role for seen in new for role in seen.refused_roles}
    certain = set() if takes_id(operation) else set(refused)
    refused |= {role for role, response in rechecks if response.status in REFUSED_STATUSES}
    refused_before = {role for known in old for role in known.refused_roles}

    kept = roles_of(old) - certain - (refused & refused_before)
    result = replace(
        operation, roles=sorted(kept | reached), refused_roles=sorted((refused | refused_before) - reached)
    )
    if observation.roles is not None:
        result.keep_roles(observation.roles.__contains__)
    return result
