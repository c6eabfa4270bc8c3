"""What a function does with its argument, going by the form of its code."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from har_to_tools.javascript.evaluator import followable_body
from har_to_tools.javascript.script import ASSIGNMENTS, Script, arguments_of, calls_in, children, field, unwrap
from har_to_tools.javascript.tree import Node
from har_to_tools.javascript.values import Definition

if TYPE_CHECKING:
    from har_to_tools.javascript.arguments.evaluator import ArgumentEvaluator

_TESTS_FOR_MISSING = (
    r"!{0}",
    r"{0} ?===? ?(?:null|void 0|undefined)",
    r"(?:null|void 0) ?===? ?{0}",
    r"typeof {0} ?(?:>|===?) ?.u\w*.",
)
_IS_MISSING = rf"(?:^|\|\|)\s*(?:{'|'.join(_TESTS_FOR_MISSING)})\s*(?:$|\|\|)"
_ITERATES_OBJECT = re.compile(r"Object\.(?:keys|entries)\(|for ?\(\w+ [\w$]+ in ")


def copies_argument(function: Definition, evaluator: "ArgumentEvaluator") -> bool:
    """Whether a function loops over an object and keeps its keys, as one that leaves out empty values does."""
    script, source = function.frame.script, function.frame.script.text(followable_body(function))
    if not _ITERATES_OBJECT.search(source):
        return False
    if "fromEntries" in source:
        return ".filter(" in source and ".map(" not in source
    targets = (field(node, "left") for node in function.node.descendants(ASSIGNMENTS))
    keys = [field(target, "index") for target in targets if target and target.type == "subscript_expression"]
    for call in calls_in(function.node):
        if script.callee_name(call) in ("append", "set"):
            keys += arguments_of(call)[:1]
    declarations = [evaluator.declaration_of(key, script) for key in keys]
    return bool(keys) and all(declaration and declaration.value is None for declaration in declarations)


def results_of(block: Node, script: Script, condition: Node | None = None) -> Iterator[Node]:
    """Yield what a function returns, except for the `x` of `if (x == null) return x`."""
    for child in children(block):
        if child.type == "return_statement":
            yield from (result for result in children(child) if not is_missing(result, condition, script))
        elif child.type == "if_statement":
            yield from results_of(child, script, unwrap(field(child, "condition")))
        elif child.type == "statement_block":
            yield from results_of(child, script, condition)
        elif child.type in (
            "else_clause",
            "try_statement",
            "switch_statement",
            "switch_body",
            "switch_case",
            "switch_default",
        ):
            yield from results_of(child, script)


def is_missing(variable: Node, condition: Node | None, script: Script) -> bool:
    """Whether the condition tests that the variable has no value."""
    if condition is None or variable.type != "identifier":
        return False
    return re.search(_IS_MISSING.format(re.escape(script.text(variable))), script.text(condition)) is not None
