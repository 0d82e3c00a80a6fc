"""`require` statements, and conditions and claims that are given apart from any file."""

from treegen.dsl.conditions import ConditionReader
from treegen.dsl.hints import diagnose
from treegen.dsl.problems import Errors, InvalidText, Place
from treegen.dsl.source import Source
from treegen.dsl.statements import Statement, statements
from treegen.dsl.syntax import Branch, Broken, Require, Subject, Trend
from treegen.dsl.values import Choices, unquoted_name
from treegen.errors import TreegenError, did_you_mean
from treegen.ir import Condition, Feature, Label, Model, Monotonic, Requirement
from treegen.ir.comments import Comment
from treegen.ir.requirements import LABEL
from treegen.lower.notation import label_text, name_text

_KEYWORD = "require "


class ClaimReader(ConditionReader):
    """Reads a condition on the outcomes, where its parent reads one on the columns."""

    def __init__(
        self,
        targets: tuple[str, ...],
        classes: tuple[Label, ...] | None,
        columns: ConditionReader,
        n_features: int,
        errors: Errors,
    ) -> None:
        super().__init__({name: Feature(name, classes) for name in targets}, "float64", errors)
        self._targets, self._classes = targets, classes
        self._columns, self._n_features = columns, n_features
        if classes:
            what = f"a class of {name_text(targets[0])}"
            self.categories[LABEL] = Choices(map(label_text, classes), what)

    def requirement(self, statement: Statement, comment: Comment) -> Requirement | None:
        """None if the statement has a mistake, which is then reported."""
        assert isinstance(statement.syntax, Require)
        written = statement.syntax.when
        when = None if written is None else self._columns.read(statement, written)
        claim = self.claim(statement, statement.syntax.claim)
        if claim is None or (written is not None and when is None):
            return None
        return Requirement(when, claim, comment)

    def claim(self, statement: Statement, claim: Branch | Trend) -> Condition | Monotonic | None:
        if isinstance(claim, Branch):
            return self.read(statement, claim)
        outcome = self._subject(statement, claim.subject)
        feature = self._columns.column_at(statement, claim.feature)
        if outcome is None or feature is None:
            return None
        if outcome in self.categories:
            message = f"classes have no order: write {self._a_probability()}"
            self._errors.add(statement.place(claim.subject.name), message)
        elif feature in self._columns.categories or feature >= self._n_features:
            self._errors.add(statement.place(claim.feature), "name a feature that is a number")
        else:
            return Monotonic(outcome, feature, claim.increasing)
        return None

    def _a_probability(self) -> str:
        return f"probability({label_text((self._classes or ('',))[-1])})"

    def _subject(self, statement: Statement, subject: Subject) -> int | None:
        written = statement.tokens[subject.name]
        if subject.of_class is None and unquoted_name(written) in self._targets:
            return self.column_at(statement, subject.name)
        if subject.of_class is not None and self._classes:
            position = self.categories[LABEL].find(statement, subject.of_class, self._errors)
            return None if position is None else LABEL + 1 + position
        about = " or ".join(map(name_text, self._targets[:3]))
        about += f" or {self._a_probability()}" if self._classes else ""
        message = f"a claim is about {about}, and not about {written}"
        if subject.of_class is None:
            message += ". Tests of features belong in the condition that implies the claim"
        self._errors.add(statement.place(subject.name), message)
        return None


def parse_when(model: Model, text: str, name: str = "when") -> Condition:
    """A condition on the model's columns. Messages call the text by `name`."""
    statement, written, errors = _parsed(text, name)
    if isinstance(written, Trend):
        errors.stop(statement.place(written.subject.name), "this is a claim, not a condition")
    condition = _columns_of(model, errors).read(statement, written)
    if condition is None:
        raise errors.failure()
    return condition


def parse_then(model: Model, text: str, name: str = "then") -> Condition | Monotonic:
    """A claim about the model's outcomes, as it would stand after `implies`."""
    statement, written, errors = _parsed(text, name)
    columns = _columns_of(model, errors)
    reader = ClaimReader(model.targets, model.classes, columns, len(model.features), errors)
    claim = reader.claim(statement, written)
    if claim is None:
        raise errors.failure()
    return claim


def monotonic_claim(model: Model, feature: str, *, increasing: bool) -> Monotonic:
    """About a regression's value, or the probability of the second of two classes."""
    names = [each.name for each in model.features]
    if feature not in names:
        raise TreegenError(f"{feature!r} is not a feature.{did_you_mean(str(feature), names)}")
    if model.features[names.index(feature)].categories is not None:
        raise TreegenError(f"{feature!r} has categories, which have no order")
    if model.n_outputs != (2 if model.classes else 1):
        subject = name_text(model.targets[0])
        subject = f"probability({label_text(model.classes[0])})" if model.classes else subject
        verb = "increases" if increasing else "decreases"
        example = f"{subject} {verb} with {name_text(feature)}"
        raise TreegenError(f"say which output is meant, with a claim such as: {example}")
    return Monotonic(LABEL + 2 if model.classes else 0, names.index(feature), increasing)


def _columns_of(model: Model, errors: Errors) -> ConditionReader:
    return ConditionReader({each.name: each for each in model.columns}, model.precision, errors)


class _WithoutTheKeyword(Errors):
    """Shows places in the text as it was given."""

    def failure(self) -> InvalidText:
        self._found = [
            (Place(1, max((column or 0) - len(_KEYWORD), 1), width), message)
            for (_, column, width), message in self._found
        ]
        return super().failure()


def _parsed(text: str, name: str) -> tuple[Statement, Branch | Trend, Errors]:
    if not isinstance(text, str):
        raise TreegenError(f"{name} is text, as in a .tree file, not a {type(text).__name__}")
    line = text.replace("\r", " ").replace("\n", " ")
    errors = _WithoutTheKeyword(Source.of_text(line, name))
    [statement] = statements(Source.of_text(_KEYWORD + line, name), errors)
    if isinstance(statement.syntax, Broken):
        errors.stop(*diagnose(statement, statement.syntax.token))
    assert isinstance(statement.syntax, Require)
    if statement.syntax.when is not None:
        errors.stop(Place(1), "give the condition and the claim apart, without `implies`")
    return statement, statement.syntax.claim, errors
