"""Learning a write's response after `call` or `serve` has returned it."""

from pathlib import Path
from typing import TYPE_CHECKING

from har_to_tools.cli.common import print_note
from har_to_tools.client.result import Result
from har_to_tools.errors import InputError

if TYPE_CHECKING:
    from har_to_tools.history.store import Store


def learn_or_note(folder: Path, result: Result, shared_store: "Store | None" = None) -> None:
    """Update the folder, or else its site in the fleet's store, and say so.

    The write is done, so no problem here may make it look as if it had failed.
    """
    if not result.sample:
        return
    from har_to_tools.pipeline.learn import learn_in_store, learn_response

    name = result.sample.operation.name
    try:
        if shared_store:
            if learn_in_store(shared_store, folder.name, result):
                print_note(f"Note: learned the response of {name}, and updated {folder.name} in the database.")
        elif learn_response(folder, result):
            print_note(f"Note: learned the response of {name}, and updated {folder}.")
    except Exception as error:
        reason = error if isinstance(error, InputError | OSError) else type(error).__name__  # others may quote data
        print_note(f"Note: the response of {name} was not learned. {reason}")
