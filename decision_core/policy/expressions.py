"""Three-valued expressions over facts: parsed against a whitelist and compiled once.

None is UNKNOWN. It spreads through arithmetic and comparison, and through `and` and `or` unless the
other side settles the result.
"""

import ast
from collections.abc import Callable, Iterable, Mapping
from itertools import count, pairwise
from math import isfinite
from typing import Any, ClassVar, Self

from pydantic import GetCoreSchemaHandler
from pydantic_core import core_schema

from decision_core import limits

LOCAL_ROOTS = frozenset({"params", "metrics", "upstream", "target", "s1"})
"""Names that belong to the candidate being judged, not to the world."""

NO_LOCALS: Mapping[str, Any] = {}

_ORDER = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_MATCH = {
    ast.Eq: "same({0},{1})",
    ast.NotEq: "negate(same({0},{1}))",
    ast.In: "among({0},{1})",
    ast.NotIn: "negate(among({0},{1}))",
}
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_LITERALS = {"true": "True", "false": "False"}
_NUMBERS = frozenset({int, float})
_TRUTHS = frozenset({bool, int, float})
_MOST_TERMS = 2 * limits.EXPRESSION_CHARS
"""A chained comparison compiles its middle twice, so nested ones would double at each level."""


def dig(value: Any, path: Iterable[str]) -> Any:
    """The value under a path of keys and list positions, or None."""
    for key in path:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list | tuple) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return value


def _same(left: Any, right: Any) -> bool | None:
    # Text against a number is a mistake in the policy or the data, and must not read as "differs".
    comparable = type(left) is type(right) or (type(left) in _TRUTHS and type(right) in _TRUTHS)
    if not comparable or left is None:
        return None
    if type(left) is dict and left.keys() == right.keys():
        return _all([_same(item, right[key]) for key, item in left.items()])
    if type(left) is list and len(left) == len(right):
        return _all(list(map(_same, left, right)))
    return bool(left == right)


def _negate(value: bool | None) -> bool | None:
    return None if value is None else not value


def _any(items: list[bool | None] | None) -> bool | None:
    if items is None:
        return None
    return True if True in items else None if None in items else False


def _all(items: list[bool | None] | None) -> bool | None:
    if items is None:
        return None
    return False if False in items else None if None in items else True


_RUNTIME: dict[str, Any] = {
    "__builtins__": {"type": type, "abs": abs, "min": min, "max": max, "list": list, "tuple": tuple},
    "NUMBERS": _NUMBERS,
    "TRUTHS": _TRUTHS,
    "FAILURES": (ArithmeticError, TypeError),
    "isfinite": isfinite,
    "dig": dig,
    "same": _same,
    "negate": _negate,
    "among": lambda item, items: (
        _any([_same(item, other) for other in items]) if isinstance(items, list | tuple) else None
    ),
    "any_": _any,
    "all_": _all,
    "count_": lambda items: None if items is None or None in items else sum(items),
}


class _Compiler:
    """Turns a whitelisted tree into Python source. Only `repr`s of the user's text reach that source."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self._bound: dict[str, str] = {}
        self._item = ""
        self._numbers = count()
        self._depth = self._terms = 0

    def _fresh(self) -> str:
        return f"t{next(self._numbers)}"

    def value(self, node: ast.expr) -> str:
        self._depth, self._terms = self._depth + 1, self._terms + 1
        if self._terms > _MOST_TERMS:
            raise ValueError("has too many chained comparisons inside one another")
        if self._depth > limits.NESTING:
            raise ValueError(f"is nested more than {limits.NESTING} deep")
        source = self._value(node)
        self._depth -= 1
        return source

    def truth(self, node: ast.expr) -> str:
        if isinstance(node, ast.Compare | ast.BoolOp) or isinstance(getattr(node, "op", None), ast.Not):
            return self.value(node)
        t = self._fresh()
        return f"({t}!=0 if type({t}:={self.value(node)}) in TRUTHS else None)"

    def number(self, node: ast.expr) -> str:
        return self._numeric("{0}", [node])

    def _value(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value=str() | int() | float() as value):
                if isinstance(value, float) and not isfinite(value):
                    raise ValueError("has a number that is not finite")
                return repr(value)
            case ast.Name(id=name) if name in _LITERALS:
                return _LITERALS[name]
            case ast.Name() | ast.Attribute():
                return self._name(node)
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return f"[{','.join(map(self.value, items))}]"
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                t = self._fresh()
                return f"(None if ({t}:={self.truth(operand)}) is None else not {t})"
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return self._numeric("-{0}", [operand])
            case ast.BoolOp(op=op, values=values):
                return self._junction([self.truth(value) for value in values], isinstance(op, ast.Or))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
                # Dividing by zero must not raise, or the other side of an `and` could not settle the result.
                t, divisor = self._fresh(), "{1} and " if isinstance(op, ast.Div) else ""
                result = f"({t} if {divisor}isfinite({t}:={{0}}{_ARITHMETIC[type(op)]}{{1}}) else None)"
                return self._numeric(result, [left, right])
            case ast.Compare(left=left, ops=ops, comparators=others):
                links = zip(ops, pairwise([left, *others]), strict=True)
                return self._junction([self._compare(op, *sides) for op, sides in links], False)
            case ast.IfExp(test=test, body=body, orelse=other):
                t, test_source = self._fresh(), self.truth(test)
                either = f"{self.value(body)} if {t} else {self.value(other)}"
                return f"(None if ({t}:={test_source}) is None else {either})"
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
                return self._call(name, args)
        raise ValueError(f"`{ast.unparse(node)}` is not allowed in a condition")

    def _name(self, node: ast.expr) -> str:
        path: list[str] = []
        while isinstance(node, ast.Attribute):
            path.insert(0, node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            raise ValueError(f"`{ast.unparse(node)}` has no fields")
        if node.id in self._bound:
            return f"dig({self._bound[node.id]},{tuple(path)!r})"
        name = ".".join([node.id, *path])
        if node.id not in LOCAL_ROOTS:
            self.names[name] = f"fact({name!r})"
        else:
            first = f"local.get({node.id!r},NO_LOCALS).get({path[0]!r})" if path else "None"
            self.names[name] = f"dig({first},{tuple(path[1:])!r})" if path[1:] else first
        return self.names[name]

    def _numeric(self, template: str, operands: list[ast.expr]) -> str:
        guards, names = [], []
        for operand in operands:
            if isinstance(operand, ast.Constant):
                if type(operand.value) not in _NUMBERS:
                    raise ValueError(f"{operand.value!r} is not a number")
                names.append(self.value(operand))
            else:
                names.append(self._fresh())
                guards.append(f"type({names[-1]}:={self.value(operand)}) in NUMBERS")
        return f"({template.format(*names)} if {' and '.join(guards) or True} else None)"

    def _compare(self, op: ast.cmpop, left: ast.expr, right: ast.expr) -> str:
        if type(op) in _ORDER:
            return self._numeric(f"{{0}}{_ORDER[type(op)]}{{1}}", [left, right])
        if type(op) in _MATCH:
            return _MATCH[type(op)].format(self.value(left), self.value(right))
        raise ValueError("`is` is not allowed in a condition; use ==")

    def _junction(self, operands: list[str], decisive: bool) -> str:
        if len(operands) == 1:
            return operands[0]
        names = [self._fresh() for _ in operands]
        settled = " or ".join(f"({t}:={each}) is {decisive}" for t, each in zip(names, operands, strict=True))
        unknown = " or ".join(f"{t} is None" for t in names)
        return f"({decisive} if {settled} else None if {unknown} else {not decisive})"

    def _call(self, name: str, args: list[ast.expr]) -> str:
        match name, args:
            case "abs", [_]:
                return self._numeric("abs({0})", args)
            case "min" | "max", [_, _, *_]:
                return self._numeric(f"{name}({','.join(f'{{{i}}}' for i in range(len(args)))})", args)
            case "known", [value]:
                return f"({self.value(value)} is not None)"
            case "any" | "all" | "count", [items]:
                return f"{name}_({self._each(items)})"
        raise ValueError(
            f"`{name}(...)` is not allowed like that; "
            "there are abs(x), min(x, y), max(x, y), known(x), and any, all and count over an array"
        )

    def _each(self, node: ast.expr) -> str:
        """The truth of a test for each item of an array; of each item itself, where there is no test."""
        match node:
            case ast.GeneratorExp(elt=test, generators=[ast.comprehension(ast.Name(id=name), array, ifs)]):
                test = ast.BoolOp(ast.And(), [*ifs, test]) if ifs else test
            case _:
                name, array, test = "_", node, ast.Name("_", ast.Load())
        array_source, item, items = self.value(array), self._fresh(), self._fresh()
        # Loops must not multiply: a client's goal is a condition too, and a stop waits while it is read.
        if self._item and not array_source.startswith(f"dig({self._item},"):
            raise ValueError(f"`{ast.unparse(array)}`: an inner loop must run over the outer loop's item")
        outer = self._bound, self._item
        self._bound, self._item = {**self._bound, name: item}, item
        each = f"[{self.truth(test)} for {item} in {items}]"
        self._bound, self._item = outer
        return f"({each} if type({items}:={array_source}) in (list,tuple) else None)"


def _function(source: str) -> Callable[..., Any]:
    scope: dict[str, Any] = {**_RUNTIME, "NO_LOCALS": NO_LOCALS}
    body = f"def evaluate(fact,local=NO_LOCALS):\n try: return {source}\n except FAILURES: return None"
    exec(body, scope)
    function: Callable[..., Any] = scope["evaluate"]
    return function


class Expression:
    """A number that may depend on facts.

    `evaluate(fact, local)` gives it, or None; `fact` is the `get` of a dict of known facts.
    `read`, with the same arguments, gives the value of every name in it, for explanations.
    """

    __slots__ = ("evaluate", "facts", "names", "read", "text")
    _PLAIN: ClassVar[tuple[type, ...]] = (int, float)

    def __init__(self, text: str) -> None:
        if len(text) > limits.EXPRESSION_CHARS:
            raise ValueError(f"is longer than {limits.EXPRESSION_CHARS} characters")
        if not text.strip():
            raise ValueError("is empty")
        compiler = _Compiler()
        self.text = text.strip()
        try:
            tree = ast.parse(f"({self.text}\n)", mode="eval").body
            self.evaluate = _function(self._source(compiler, tree))
        except (SyntaxError, RecursionError, MemoryError) as error:
            raise ValueError(f"cannot be read: {getattr(error, 'msg', 'it is nested too deep')}") from None
        self.read = _function(f"{{{','.join(f'{n!r}:{source}' for n, source in compiler.names.items())}}}")
        self.names = tuple(compiler.names)
        self.facts = tuple(name for name in self.names if name.partition(".")[0] not in LOCAL_ROOTS)

    @staticmethod
    def _source(compiler: _Compiler, tree: ast.expr) -> str:
        return compiler.number(tree)

    def unknown(self, fact: Callable[[str], Any], local: Mapping[str, Any] = NO_LOCALS) -> list[str]:
        """The names that keep it from having a value."""
        return [name for name, value in self.read(fact, local).items() if value is None]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and other.text == self.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.text!r})"

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.text,)

    @classmethod
    def _validate(cls, value: object) -> Self:
        if isinstance(value, cls):
            return value
        if isinstance(value, str) or type(value) in cls._PLAIN:
            return cls(str(value))
        raise ValueError(f"should be {'a condition' if cls is Condition else 'a number or an expression'}")

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, __: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(
            cls._validate,
            json_schema_input_schema=core_schema.str_schema(),
            serialization=core_schema.plain_serializer_function_ser_schema(lambda value: value.text),
        )


class Condition(Expression):
    """An expression whose value is True, False or None."""

    __slots__ = ()
    _PLAIN = (bool,)

    @staticmethod
    def _source(compiler: _Compiler, tree: ast.expr) -> str:
        return compiler.truth(tree)

    def conjuncts(self) -> list["Condition"]:
        """The conditions that must all hold for this one to."""
        source = f"({self.text}\n)"
        match ast.parse(source, mode="eval").body:
            case ast.BoolOp(op=ast.And(), values=values):
                return [Condition(str(ast.get_source_segment(source, value))) for value in values]
        return [self]
