"""From Python source to the shared tree."""

import ast
import textwrap
import threading
import warnings
from collections.abc import Iterable, Iterator

from polygraphso_litmus.probes.flow import tree
from polygraphso_litmus.probes.flow.tree import NOTHING, Node
from polygraphso_litmus.probes.flow.values import TooComplexError

# The filters belong to the whole process, and skills may be graded side by side.
_WARNING_FILTERS = threading.Lock()


def parse_python(source: str) -> Node | None:
    """None for text that this Python cannot parse. Raises TooComplexError."""
    try:
        with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
            module = ast.parse(textwrap.dedent(source) if source[:1] in " \t" else source)
    except (SyntaxError, ValueError):
        return None
    except MemoryError:  # How the parser reports an overflow of its own stack.
        raise TooComplexError from None
    return _Lowering().block(module.body)


class _Lowering(ast.NodeVisitor):
    def lower(self, node: ast.AST | None) -> Node:
        lowered: Node = self.visit(node) if node else NOTHING
        return lowered

    def all(self, nodes: Iterable[ast.AST]) -> list[Node]:
        return [self.lower(node) for node in nodes]

    def block(self, nodes: Iterable[ast.AST], *, optional: bool = False) -> Node:
        return tree.Block(self.all(nodes), optional=optional)

    def generic_visit(self, node: ast.AST) -> Node:
        children = (child for child in ast.iter_child_nodes(node) if child._fields)
        return self.block(children, optional=isinstance(node, ast.stmt))

    def visit_Constant(self, node: ast.Constant) -> Node:
        if isinstance(node.value, bytes):
            return tree.Text(node.value.decode("latin-1"))
        if isinstance(node.value, int) and abs(node.value) < 2**32:
            return tree.Text(str(node.value))
        return tree.Text(node.value) if isinstance(node.value, str) else NOTHING

    def visit_Name(self, node: ast.Name) -> Node:
        return tree.Name(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> Node:
        return tree.Member(self.lower(node.value), tree.Text(node.attr))

    def visit_Subscript(self, node: ast.Subscript) -> Node:
        base = self.lower(node.value)
        if not isinstance(node.slice, ast.Slice):
            return tree.Member(base, self.lower(node.slice))
        backwards = isinstance(node.slice.step, ast.UnaryOp)
        return tree.method_call(base, "reverse" if backwards else "slice", (), node.lineno)

    def visit_Call(self, node: ast.Call) -> Node:
        keywords = {keyword.arg or "**": self.lower(keyword.value) for keyword in node.keywords}
        return tree.Call(self.lower(node.func), self.all(node.args), keywords, node.lineno)

    def visit_Try(self, node: ast.Try) -> Node:
        handling = [statement for handler in node.handlers for statement in handler.body]
        silent = bool(handling) and all(isinstance(statement, ast.Pass) for statement in handling)
        body = tree.Block(self.all([*node.body, *node.orelse]), hides_errors=silent)
        return tree.Block([body, self.block(handling, optional=True), self.block(node.finalbody)])

    def visit_BinOp(self, node: ast.BinOp) -> Node:
        kind = type(node.op)
        if kind is ast.Mod:
            return tree.method_call(
                self.lower(node.left), "%", [self.lower(node.right)], node.lineno
            )
        operands: list[ast.expr] = []
        left: ast.expr = node
        while isinstance(left, ast.BinOp) and type(left.op) is kind:  # Long chains lean left.
            operands.append(left.right)
            left = left.left
        parts = self.all([left, *reversed(operands)])
        if kind in (ast.Add, ast.Div):
            return tree.Concat(parts, "/" if kind is ast.Div else "")
        if kind is ast.BitXor:
            return tree.Call(tree.Name("xor"), parts, {}, node.lineno)
        return tree.Either(parts) if kind is ast.BitOr else tree.Block(parts)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Node:
        return tree.Concat([tree.Text(""), *self.all(node.values)])

    def _inner(self, node: ast.FormattedValue | ast.Await | ast.Starred | ast.Expr) -> Node:
        return self.lower(node.value)

    visit_FormattedValue = visit_Await = visit_Starred = visit_Expr = _inner

    def _items(self, node: ast.List | ast.Tuple | ast.Set) -> Node:
        return tree.Items(self.all(node.elts))

    visit_List = visit_Tuple = visit_Set = _items

    def visit_Dict(self, node: ast.Dict) -> Node:
        keys = [self.lower(key) if key else None for key in node.keys]
        return tree.Table(list(zip(keys, self.all(node.values), strict=True)))

    def visit_BoolOp(self, node: ast.BoolOp) -> Node:
        values = self.all(node.values)
        if isinstance(node.op, ast.And):
            return tree.Block(values[:-1], values[-1])
        return tree.Either(values)

    def visit_IfExp(self, node: ast.IfExp) -> Node:
        return tree.Block([self.lower(node.test)], tree.Either(self.all([node.body, node.orelse])))

    def _comprehension(
        self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
    ) -> Node:
        steps: list[Node] = []
        for loop in node.generators:
            steps.append(tree.Assign(self.lower(loop.target), tree.Element(self.lower(loop.iter))))
            steps += self.all(loop.ifs)
        if isinstance(node, ast.DictComp):
            return tree.Block(steps, tree.Table([(self.lower(node.key), self.lower(node.value))]))
        return tree.Block(steps, tree.Items([self.lower(node.elt)]))

    visit_ListComp = visit_SetComp = visit_GeneratorExp = visit_DictComp = _comprehension

    def visit_Assign(self, node: ast.Assign) -> Node:
        result = self.lower(node.value)
        for target in node.targets:
            result = tree.Assign(self.lower(target), result)
        return result

    def _assignment(self, node: ast.AnnAssign | ast.NamedExpr) -> Node:
        return tree.Assign(self.lower(node.target), self.lower(node.value))

    visit_AnnAssign = visit_NamedExpr = _assignment

    def visit_AugAssign(self, node: ast.AugAssign) -> Node:
        target = self.lower(node.target)
        separator = "/" if isinstance(node.op, ast.Div) else ""
        return tree.Assign(target, tree.Concat([target, self.lower(node.value)], separator))

    def _loop(self, node: ast.For | ast.AsyncFor) -> Node:
        binding = tree.Assign(self.lower(node.target), tree.Element(self.lower(node.iter)))
        return tree.Block([binding, self.block([*node.body, *node.orelse], optional=True)])

    visit_For = visit_AsyncFor = _loop

    def visit_If(self, node: ast.If) -> Node:
        body = tree.Matched(list(self._matches(node.test)), self.block(node.body, optional=True))
        return tree.Block([self.lower(node.test), body, self.block(node.orelse, optional=True)])

    def _matches(self, test: ast.expr) -> Iterator[tuple[Node, Node]]:
        match test:
            case ast.BoolOp(values=parts):
                for part in parts:
                    yield from self._matches(part)
            case (
                ast.Compare(left=subject, ops=[ast.In() | ast.Eq()], comparators=[names])
                | ast.Call(func=ast.Attribute(subject, "endswith" | "startswith"), args=[names])
                | ast.Call(
                    func=ast.Name("any"),
                    args=[
                        ast.GeneratorExp(
                            ast.Compare(ops=[ast.In()], comparators=[subject])
                            | ast.Call(func=ast.Attribute(subject, "endswith")),
                            [ast.comprehension(iter=names)],
                        )
                    ],
                )
            ):
                yield self.lower(subject), self.lower(names)

    def visit_withitem(self, node: ast.withitem) -> Node:
        return tree.Assign(self.lower(node.optional_vars), self.lower(node.context_expr))

    def _with(self, node: ast.With | ast.AsyncWith) -> Node:
        return self.block([*node.items, *node.body])

    visit_With = visit_AsyncWith = _with

    def visit_Return(self, node: ast.Return) -> Node:
        return tree.Return(self.lower(node.value))

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> Node:
        return tree.Return(tree.Items([self.lower(node.value)]))

    visit_Yield = visit_YieldFrom = _yield

    def _global(self, node: ast.Global | ast.Nonlocal) -> Node:
        return tree.Block([tree.Global(name) for name in node.names])

    visit_Global = visit_Nonlocal = _global

    def _definition(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Node:
        is_property = any(
            getattr(name, "id", "").endswith("property") for name in node.decorator_list
        )
        function = tree.Function(
            self._parameters(node.args), self.block(node.body), node.name, is_property
        )
        return tree.Assign(tree.Name(node.name), function)

    visit_FunctionDef = visit_AsyncFunctionDef = _definition

    def visit_Lambda(self, node: ast.Lambda) -> Node:
        return tree.Function(self._parameters(node.args), tree.Return(self.lower(node.body)))

    def _parameters(self, arguments: ast.arguments) -> list[tuple[Node, Node | None]]:
        positional = [*arguments.posonlyargs, *arguments.args]
        padding = [None] * (len(positional) - len(arguments.defaults))
        pairs = [
            *zip(positional, [*padding, *arguments.defaults], strict=True),
            (arguments.vararg, None),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        parameters: list[tuple[Node, Node | None]] = [
            (tree.Name(argument.arg), self.lower(default) if default else None)
            for argument, default in pairs
            if argument
        ]
        if arguments.kwarg:
            parameters.append((tree.Table([(None, tree.Name(arguments.kwarg.arg))]), None))
        return parameters

    def visit_ClassDef(self, node: ast.ClassDef) -> Node:
        return tree.Assign(
            tree.Name(node.name), tree.Class(self.block(node.body), self.all(node.bases))
        )

    def visit_Import(self, node: ast.Import) -> Node:
        bindings = []
        for alias in node.names:
            module = alias.name if alias.asname else alias.name.partition(".")[0]
            bindings.append(tree.Assign(tree.Name(alias.asname or module), tree.Import(module)))
        return tree.Block(bindings)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> Node:
        bindings = []
        for alias in node.names:
            source: Node = tree.Import(node.module or alias.name)
            if node.module and alias.name != "*":
                source = tree.Member(source, tree.Text(alias.name))
            bindings.append(tree.Assign(tree.Name(alias.asname or alias.name), source))
        return tree.Block(bindings)
