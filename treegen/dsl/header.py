"""The statements above the first tree: features, targets and how the trees combine."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

from treegen.dsl.header_text import cost_subject
from treegen.dsl.hints import bare_word
from treegen.dsl.problems import Errors, Place
from treegen.dsl.statements import FORMULA_WORDS, Statement
from treegen.dsl.syntax import Broken, Cost, Declaration, Setting
from treegen.dsl.values import Choices, finite_at, label_at, name_at, unquoted_name
from treegen.errors import TreegenError
from treegen.ir import Feature, Label, Leaves, Link, Model, Sum, Tree
from treegen.ir.comments import Comment, HeaderKey
from treegen.ir.costs import checked_costs
from treegen.ir.floats import Precision
from treegen.ir.output import LINK_NAMES, LinkName
from treegen.ir.validation import check_feature, check_labels
from treegen.limits import MAX_FEATURES, MAX_OUTPUTS, check_limit
from treegen.lower.notation import name_text, output_texts

_WORDS = {"precision": get_args(Precision), "combine": ("sum", "mean"), "link": LINK_NAMES}


@dataclass(frozen=True)
class Outputs:
    targets: tuple[str, ...]
    classes: tuple[Label, ...] | None
    has_cutoff: bool
    choices: Choices  # the classes, or the targets of a regression

    @property
    def n_scores(self) -> int:
        return 1 if self.has_cutoff else len(self.classes or self.targets)


def combination(
    outputs: Outputs,
    *,
    precision: Precision = "float64",
    base: tuple[float, ...] = (),
    average: bool = False,
    link: LinkName = "identity",
    scale: float = 1.0,
    cutoff: float | None = None,
    **as_they_are: Any,
) -> dict[str, Any]:
    """The settings as Model's keywords."""
    sums = (Sum(base or (0.0,) * outputs.n_scores, average),)
    return {
        "precision": precision,
        "sums": sums,
        "output": Link(link, scale, cutoff),
        **as_they_are,
    }


class Stated(NamedTuple):
    """A statement that is read once all the names are known."""

    statement: Statement
    comment: Comment

    @property
    def is_broken(self) -> bool:
        return isinstance(self.statement.syntax, Broken)


@dataclass
class _Declared:
    """The features or the targets. A mistaken one is None, and its uses are not reported too."""

    by_name: dict[str, Feature | None] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)


class Header:
    """Takes the statements in any order, then `close` settles what they mean."""

    def __init__(self, errors: Errors) -> None:
        self._errors = errors
        self._declared = {"feature": _Declared(), "target": _Declared()}
        self._unreadable: set[str] = set()
        self.settings: dict[str, Statement] = {}
        self.stated: defaultdict[str, list[Stated]] = defaultdict(list)  # by keyword
        self._lines_of_names: dict[str, dict[str, int]] = {"let": {}, "score": {}}
        self._lines_of_names["value"] = self._lines_of_names["score"]  # no name is both
        self.comments: dict[HeaderKey, Comment] = {}
        self.rules: dict[str, Any] = {}  # as the keywords of `combination`

    @property
    def features(self) -> dict[str, Feature | None]:
        return self._declared["feature"].by_name

    @property
    def feature_lines(self) -> list[int]:
        return list(self._declared["feature"].lines.values())

    @property
    def columns(self) -> dict[str, Feature | None]:
        lets = self._lines_of_names["let"]
        return self.features | {name: Feature(name) for name in lets if name not in self.features}

    def add(self, keyword: str, statement: Statement, comment: Comment) -> None:
        if keyword in self._lines_of_names:
            self._define(keyword, Stated(statement, comment))
        elif keyword in (*FORMULA_WORDS, "cost", "require"):
            self.stated[keyword].append(Stated(statement, comment))
        elif isinstance(statement.syntax, Broken):
            self._unreadable.add(keyword)
            if keyword == "feature" and len(statement.tokens) > 1:
                self.features.setdefault(bare_word(statement.tokens[1]), None)
        elif keyword in self._declared and isinstance(statement.syntax, Declaration):
            self._declare(statement, statement.syntax)
            self.keep_comment((keyword, unquoted_name(statement.tokens[1])), comment)
        elif keyword in self.settings:
            message = f"line {self.settings[keyword].line} already sets the {keyword}: keep one"
            self._errors.add(statement.place(0), message)
        else:
            self.settings[keyword] = statement
            self.keep_comment((keyword, ""), comment)

    def keep_comment(self, key: HeaderKey, comment: Comment) -> None:
        if comment:
            self.comments[key] = comment

    def _define(self, keyword: str, stated: Stated) -> None:
        statement, lines = stated.statement, self._lines_of_names[keyword]
        if len(statement.tokens) < 2:
            return
        name = unquoted_name(statement.tokens[1])
        if not stated.is_broken and name_at(statement, 1, self._errors) is not None:
            try:
                check_labels([name], "the name")
                if name in lines:
                    raise TreegenError(_twice(name, lines))
            except TreegenError as error:
                self._errors.add(statement.place(1), str(error))
        if name not in lines:
            lines[name] = statement.line
            self.stated[keyword].append(stated)
            self.keep_comment((keyword, name), stated.comment)

    def _declare(self, statement: Statement, syntax: Declaration) -> None:
        keyword, errors = statement.tokens[0], self._errors
        declared = self._declared[keyword]
        name = name_at(statement, 1, errors)
        if name is None:
            self._unreadable.add(keyword)
        elif name in declared.lines:
            errors.add(statement.place(1), _twice(name, declared.lines))
        else:
            declared.lines[name] = statement.line
            declared.by_name[name] = self._column(name, statement, syntax)

    def _column(self, name: str, statement: Statement, syntax: Declaration) -> Feature | None:
        read = [label_at(statement, token, self._errors) for token in syntax.labels or ()]
        labels = tuple(label for label in read if label is not None)
        if len(labels) < len(read):
            return None
        column = Feature(name, None if syntax.labels is None else labels)
        at = 1
        try:
            check_labels([name], "the name")
            at = 3
            if statement.tokens[0] == "feature":
                check_feature(column)
            elif column.categories is not None:
                check_labels(labels, "the classes")
                check_limit(len(labels), MAX_OUTPUTS, "the number of classes")
        except TreegenError as error:
            self._errors.add(statement.place(at, len(statement.tokens) - 1), str(error))
            return None
        return column

    def close(self, end: Place) -> Outputs | None:
        """What the trees may return, or None if a mistake leaves that unknown."""
        for keyword, limit in (("feature", MAX_FEATURES), ("target", MAX_OUTPUTS)):
            count = len(self._declared[keyword].by_name)
            if count > limit:
                self._errors.stop(
                    end, f"{count:,} {keyword}s are past treegen's limit of {limit:,}"
                )
            if not count and keyword not in self._unreadable:
                example = f'`{keyword} NAME: number` or `{keyword} NAME: {{"a", "b"}}`'
                self._errors.add(end, f"no {keyword} is declared: add {example} above the tree")
        feature_lines = self._declared["feature"].lines
        for statement, _ in self.stated["let"]:
            if (name := unquoted_name(statement.tokens[1])) in feature_lines:
                self._errors.add(statement.place(1), _twice(name, feature_lines))
        outputs = self._outputs()
        # The cutoff comes first, since it decides how many scores there are.
        for keyword in sorted(self.settings, key=lambda keyword: keyword != "cutoff"):
            rule = self._rule(self.settings[keyword], outputs)
            if rule and outputs and not self._fits(rule, outputs, self.settings[keyword]):
                if keyword == "cutoff":
                    outputs = None
            else:
                self.rules |= rule
        if outputs and self.stated["cost"]:
            self.rules["costs"] = self._costs(outputs)
        return outputs

    def _costs(self, outputs: Outputs) -> dict[tuple[Label, Label], float]:
        costs: dict[tuple[Label, Label], float] = {}
        for statement, comment in self.stated["cost"]:
            cost, classes = statement.syntax, outputs.classes
            if not isinstance(cost, Cost):
                continue
            if classes is None:
                self._errors.add(statement.place(0), "only a classifier has costs: remove this")
                continue
            truth = outputs.choices.find(statement, cost.truth, self._errors)
            predicted = outputs.choices.find(statement, cost.predicted, self._errors)
            if truth is None or predicted is None:
                continue
            pair, amount = (classes[truth], classes[predicted]), statement.tokens[cost.amount]
            try:
                checked_costs({pair: float(amount)}, classes)
                if pair in costs:
                    raise TreegenError("this mistake already has a cost: keep one")
            except TreegenError as error:
                self._errors.add(statement.place(cost.truth, cost.amount), str(error))
                continue
            costs[pair] = float(amount)
            self.keep_comment(("cost", cost_subject(*pair)), comment)
        return costs

    def _outputs(self) -> Outputs | None:
        declared = self._declared["target"]
        targets = [target for target in declared.by_name.values() if target]
        if not targets or len(targets) < len(declared.by_name):
            return None
        if len(targets) > 1 and any(target.categories for target in targets):
            message = "only a regression has several targets: keep one, or make each a `number`"
            self._errors.add(Place(declared.lines[targets[1].name]), message)
            return None
        if self._unreadable & {"target", "cutoff"}:
            return None
        names, classes = tuple(declared.by_name), targets[0].categories
        what = f"a class of {name_text(names[0])}" if classes else "a target"
        choices = Choices(output_texts(names, classes), what)
        return Outputs(names, classes, "cutoff" in self.settings, choices)

    def _rule(self, statement: Statement, outputs: Outputs | None) -> dict[str, Any]:
        keyword, written = statement.tokens[:2]
        if keyword in _WORDS:
            if written not in _WORDS[keyword]:
                message = f"the {keyword} cannot be {written}: write {' or '.join(_WORDS[keyword])}"
                self._errors.add(statement.place(1), message)
                return {}
            return {"average": written == "mean"} if keyword == "combine" else {keyword: written}
        if keyword == "base":
            return {"base": self._base(statement, outputs)} if outputs else {}
        if keyword == "class_weight":
            return {"class_factors": self._class_factors(statement, outputs)} if outputs else {}
        if keyword == "row_weight":
            return {keyword: name_at(statement, 1, self._errors) or ""}
        if isinstance(statement.syntax, Declaration):
            return {
                "na": tuple(self._marker(statement, at) for at in statement.syntax.labels or ())
            }
        number = finite_at(statement, 1, self._errors)
        return {} if number is None else {keyword: number}

    def _marker(self, statement: Statement, token: int) -> str:
        written = statement.tokens[token]
        return str(label_at(statement, token, self._errors)) if written[0] == '"' else written

    def _base(self, statement: Statement, outputs: Outputs) -> tuple[float, ...]:
        assert isinstance(statement.syntax, Setting)
        if statement.syntax.amounts is None:
            return (finite_at(statement, 1, self._errors) or 0.0,) * outputs.n_scores
        if outputs.has_cutoff:
            message = "a model with a cutoff has one score: write one number"
            self._errors.add(statement.place(1), message)
            return ()
        given = outputs.choices.amounts(statement, statement.syntax.amounts, self._errors)
        return tuple(given.get(score, 0.0) for score in range(outputs.n_scores))

    def _class_factors(self, statement: Statement, outputs: Outputs) -> tuple[float, ...]:
        assert isinstance(statement.syntax, Setting)
        given = outputs.choices.amounts(statement, statement.syntax.amounts or (), self._errors)
        return tuple(
            given.get(each, 1.0) for each in range(len(outputs.classes or outputs.targets))
        )

    def _fits(self, rule: dict[str, Any], outputs: Outputs, statement: Statement) -> bool:
        """Try the rule on a model of one leaf, so that the IR's objection gets this line."""
        tree = Tree.from_preorder([None], Leaves.of_scores([[0.0] * outputs.n_scores]))
        try:
            Model(
                (Feature("x"),),
                outputs.targets,
                outputs.classes,
                (tree,),
                **combination(outputs, **self.rules, **rule),
            )
        except TreegenError as error:
            self._errors.add(statement.place(0, len(statement.tokens) - 1), str(error))
            return False
        return True


def _twice(name: str, lines: dict[str, int]) -> str:
    return f"line {lines[name]} already declares {name_text(name)}: keep one"
