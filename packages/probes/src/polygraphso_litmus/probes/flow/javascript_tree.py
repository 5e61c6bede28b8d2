"""From JavaScript or TypeScript source to the shared tree."""

from collections.abc import Callable, Iterator
from functools import cache

import tree_sitter
from tree_sitter import Node as Syntax

from polygraphso_litmus.probes.flow import tree
from polygraphso_litmus.probes.flow.tree import NOTHING, Node
from polygraphso_litmus.probes.knowledge.encodings import unescape


def parse_javascript(source: str, *, typed: bool) -> Node:
    parser = tree_sitter.Parser(_grammar(typed))
    return _lower(parser.parse(source.encode(errors="replace")).root_node)


@cache
def _grammar(typed: bool) -> tree_sitter.Language:
    import tree_sitter_javascript
    import tree_sitter_typescript

    grammar = tree_sitter_typescript.language_tsx if typed else tree_sitter_javascript.language
    return tree_sitter.Language(grammar())


def _lower(node: Syntax | None) -> Node:
    return _LOWERINGS.get(node.type, _block)(node) if node else NOTHING


def _field(node: Syntax, *names: str) -> Node:
    return _lower(next(filter(None, map(node.child_by_field_name, names)), None))


def _children(node: Syntax | None) -> list[Syntax]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def _text(node: Syntax | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _line(node: Syntax) -> int:
    return node.start_point[0] + 1


def _block(node: Syntax) -> Node:
    # Functions can be called above their declaration.
    children = sorted(_children(node), key=lambda child: child.type != "function_declaration")
    return tree.Block([_lower(child) for child in children], optional=node.type in _BRANCHES)


def _first(node: Syntax) -> Node:
    return _lower(next(iter(_children(node)), None))


def _last(node: Syntax) -> Node:
    *earlier, last = [_lower(child) for child in _children(node)] or [NOTHING]
    return tree.Block(earlier, last) if earlier else last


def _string(node: Syntax) -> Node:
    parts = [
        _first(child)
        if child.type == "template_substitution"
        else tree.Text(unescape(_text(child)))
        for child in _children(node)
    ]
    return parts[0] if len(parts) == 1 else tree.Concat([tree.Text(""), *parts])


def _key(node: Syntax | None) -> Node:
    named = node and node.type.endswith(("identifier", "identifier_pattern"))
    return tree.Text(_text(node)) if named else _lower(node)


def _member(node: Syntax) -> Node:
    name = node.child_by_field_name("property")
    return tree.Member(_field(node, "object"), _key(name) if name else _field(node, "index"))


def _call(node: Syntax) -> Node:
    listed = node.child_by_field_name("arguments")
    tagged = listed and listed.type == "template_string"
    arguments = [_lower(listed)] if tagged else [_lower(child) for child in _children(listed)]
    callee = _field(node, "function", "constructor")
    call = tree.Call(callee, arguments, {}, _line(node))
    catches = isinstance(callee, tree.Member) and getattr(callee.key, "text", "") == "catch"
    silent = catches and any(map(_has_empty_body, _children(listed)))
    return tree.Block((), call, hides_errors=True) if silent else call


def _try(node: Syntax) -> Node:
    silent = _has_empty_body(node.child_by_field_name("handler"))
    body = tree.Block([_field(node, "body")], hides_errors=silent)
    return tree.Block([body, _field(node, "handler"), _field(node, "finalizer")])


def _has_empty_body(node: Syntax | None) -> bool:
    body = node.child_by_field_name("body") if node else None
    return body is not None and body.type == "statement_block" and not _children(body)


def _binary(node: Syntax) -> Node:
    operator = _text(node.child_by_field_name("operator"))
    operands = []
    left: Syntax | None = node
    while (
        left and left.type == node.type and _text(left.child_by_field_name("operator")) == operator
    ):
        operands.append(_field(left, "right"))
        left = left.child_by_field_name("left")
    parts = [_lower(left), *reversed(operands)]
    if operator == "+":
        return tree.Concat(parts)
    if operator == "&&":
        return tree.Block(parts[:-1], parts[-1])
    return tree.Either(parts) if operator in ("||", "??") else tree.Block(parts)


def _if(node: Syntax) -> Node:
    test = node.child_by_field_name("condition")
    body = tree.Block([_field(node, "consequence")], optional=True)
    matched = tree.Matched(list(_matches(test)), body)
    return tree.Block([_lower(test), matched, _field(node, "alternative")])


def _matches(test: Syntax | None) -> Iterator[tuple[Node, Node]]:
    # A condition is lowered twice, so nested conditions would double the work at each level.
    if test is None or test.end_byte - test.start_byte > _MAX_TEST_BYTES or "{" in _text(test):
        return
    operator = _text(test.child_by_field_name("operator"))
    if test.type == "parenthesized_expression" or operator in ("&&", "||"):
        for part in _children(test):
            yield from _matches(part)
    elif operator in ("==", "==="):
        yield _field(test, "left"), _field(test, "right")
    elif test.type == "call_expression":
        match _call(test):
            case tree.Call(tree.Member(base, tree.Text("includes" | "has" | "endsWith")), [given]):
                yield from ((base, given), (given, base))


def _ternary(node: Syntax) -> Node:
    options = tree.Either([_field(node, "consequence"), _field(node, "alternative")])
    return tree.Block([_field(node, "condition")], options)


def _object(node: Syntax) -> Node:
    entries: list[tuple[Node | None, Node]] = []
    for child in _children(node):
        if child.type in ("pair", "pair_pattern"):
            entries.append((_key(child.child_by_field_name("key")), _field(child, "value")))
        elif child.type == "method_definition":
            entries.append((_key(child.child_by_field_name("name")), _function(child)))
        elif child.type in ("spread_element", "rest_pattern"):
            entries.append((None, _first(child)))
        else:
            name = _text(child.child_by_field_name("left") or child)
            entries.append((tree.Text(name), tree.Name(name)))
    return tree.Table(entries)


def _function(node: Syntax) -> tree.Function:
    single = node.child_by_field_name("parameter")
    listed = [single] if single else _children(node.child_by_field_name("parameters"))
    parameters: list[tuple[Node, Node | None]] = []
    for parameter in listed:
        target = parameter.child_by_field_name("pattern") or parameter.child_by_field_name("left")
        default = _field(parameter, "value", "right") if target else None
        parameters.append((_lower(target or parameter), default))
    body = node.child_by_field_name("body")
    lowered = _lower(body) if body and body.type == "statement_block" else tree.Return(_lower(body))
    return tree.Function(parameters, lowered, _text(node.child_by_field_name("name")))


def _declaration(node: Syntax) -> Node:
    name = tree.Name(
        _text(node.child_by_field_name("name") or node.child_by_field_name("property"))
    )
    if "class" in node.type:
        return tree.Assign(name, tree.Class(_field(node, "body")))
    return tree.Assign(name, _field(node, "value") if "field" in node.type else _function(node))


def _assignment(node: Syntax) -> Node:
    target, value = _field(node, "left"), _field(node, "right")
    if node.type == "augmented_assignment_expression":
        value = tree.Concat([target, value])
    assignment = tree.Assign(target, value)
    if isinstance(target, tree.Name):
        return tree.Block([tree.Global(target.name)], assignment)
    return assignment


def _loop(node: Syntax) -> Node:
    binding = tree.Assign(_field(node, "left"), tree.Element(_field(node, "right")))
    return tree.Block([binding, _field(node, "body")], optional=True)


def _import(node: Syntax) -> Node:
    module = tree.Import(_text(node.child_by_field_name("source")).strip("\"'"))
    bindings = []
    for clause in _children(next(iter(_children(node)), None)):
        if clause.type == "named_imports":
            for name in _children(clause):
                member = tree.Member(module, _key(name.child_by_field_name("name")))
                bindings.append(tree.Assign(_field(name, "alias", "name"), member))
        else:
            bindings.append(
                tree.Assign(_first(clause) if _children(clause) else _lower(clause), module)
            )
    return tree.Block(bindings)


_MAX_TEST_BYTES = 500
_BRANCHES = ("else_clause", "switch_case", "catch_clause", "for_statement", "while_statement")
_BY_TYPES: dict[str, Callable[[Syntax], Node]] = {
    "identifier this import": lambda node: tree.Name(_text(node)),
    "number true false": lambda node: tree.Text(_text(node)),
    "string template_string": _string,
    "member_expression subscript_expression": _member,
    "call_expression new_expression": _call,
    "if_statement": _if,
    "try_statement": _try,
    "binary_expression": _binary,
    "ternary_expression": _ternary,
    "array array_pattern": lambda node: tree.Items([_lower(child) for child in _children(node)]),
    "object object_pattern": _object,
    "arrow_function function_expression generator_function": _function,
    "function_declaration generator_function_declaration method_definition class_declaration "
    "class field_definition public_field_definition": _declaration,
    "variable_declarator": lambda node: tree.Assign(_field(node, "name"), _field(node, "value")),
    "assignment_expression augmented_assignment_expression": _assignment,
    "for_in_statement": _loop,
    "import_statement": _import,
    "return_statement yield_expression": lambda node: tree.Return(_first(node)),
    "expression_statement await_expression spread_element rest_pattern as_expression "
    "non_null_expression "
    "satisfies_expression computed_property_name assignment_pattern": _first,
    "parenthesized_expression sequence_expression": _last,
    "regex type_annotation interface_declaration type_alias_declaration": lambda _: NOTHING,
}
_LOWERINGS = {kind: lowering for kinds, lowering in _BY_TYPES.items() for kind in kinds.split()}
