//! Where a value goes in its file, by variables, containers and, for a patch's mock, fixtures.
//!
//! ```python
//! @pytest.fixture
//! def feed():
//!     with patch("shop.Feed") as made:
//!         yield made.return_value      # `made`, and `made.return_value`
//!
//! def test_total(feed):
//!     total([feed])                    # `feed`, and `[feed]`
//! ```

use super::Package;
use super::callbacks::uses_of;
use super::referent::Referent;
use crate::syntax::{Definition, Field, Kind, Node};

/// The search ends once it has found this many.
const MAX_HOLDERS: usize = 500;
/// The functions that only hand back the items which they are given.
const CARRIERS: &str = "builtins.dict builtins.enumerate builtins.list builtins.reversed \
    builtins.set builtins.sorted builtins.tuple builtins.zip concurrent.futures.as_completed \
    concurrent.futures.wait";

impl<'a> Package<'_, 'a> {
    /// The code that holds a value where its function does more than move it about.
    pub fn uses_of_value(self, code: Node<'a>) -> Vec<Node<'a>> {
        let mut all = self.all_holders(vec![code], |it| self.moved_to(it).unwrap_or_default());
        // Where the search is cut short, anything may happen to it.
        if all.len() < MAX_HOLDERS {
            all.retain(|&it| self.moved_to(it).is_none());
        }
        all
    }

    /// The uses of each name that a patch or its mock gets in its file, and what is made of those.
    pub fn holders_of_mock(self, patch: Node<'a>) -> Vec<Node<'a>> {
        let given = std::iter::successors(Some(patch), |&it| started(it)).last().unwrap_or(patch);
        let next = |code| match started(code) {
            Some(call) => vec![call],
            None => answer_of(code)
                .map(uses_of)
                .or_else(|| self.moved_to(code))
                .unwrap_or_else(|| self.shared_with(code)),
        };
        let mut holders = self.all_holders(next(given), next);
        holders.retain(|&it| started(it).is_none());
        holders
    }

    fn all_holders(
        self,
        mut holders: Vec<Node<'a>>,
        next_of: impl Fn(Node<'a>) -> Vec<Node<'a>>,
    ) -> Vec<Node<'a>> {
        let mut done = 0;
        while let Some(&code) = holders.get(done).filter(|_| done < MAX_HOLDERS) {
            let mut next = next_of(code);
            self.resolver.budget.spend(next.len() * holders.len() / 16 + 1);
            next.retain(|it| !holders.contains(it));
            holders.extend(next);
            done += 1;
        }
        holders
    }

    /// What holds a value next within its function. `None` if more than that is done with it.
    pub(super) fn moved_to(self, code: Node<'a>) -> Option<Vec<Node<'a>>> {
        let parent = code.parent()?;
        match (parent.kind(), code.field()) {
            (Kind::ExpressionStatement, _) | (Kind::Assignment, Field::Left) => Some(Vec::new()),
            (Kind::AsPattern, _) => reads_of(parent.child(Field::Alias)?.first_child()?),
            (
                Kind::Assignment
                | Kind::AugmentedAssignment
                | Kind::ForStatement
                | Kind::ForInClause,
                Field::Right,
            ) => reads_of(parent.child(Field::Left)?),
            (Kind::NamedExpression, _) => Some([reads_of(parent.name())?, vec![parent]].concat()),
            (Kind::Subscript, Field::Subscript) => reads_of(parent),
            (Kind::Subscript, _)
            | (Kind::List | Kind::Tuple | Kind::Set | Kind::ExpressionList | Kind::ListSplat, _)
            | (
                Kind::Dictionary
                | Kind::Pair
                | Kind::DictionarySplat
                | Kind::ParenthesizedExpression,
                _,
            )
            | (Kind::ListComprehension | Kind::SetComprehension, _)
            | (Kind::DictionaryComprehension | Kind::GeneratorExpression, _) => Some(vec![parent]),
            (Kind::Attribute, _) => match parent.child(Field::Attribute)?.text() {
                b"append" | b"add" | b"extend" => Some(Vec::new()),
                b"items" | b"keys" | b"values" | b"pop" => Some(vec![parent.parent()?]),
                _ => None,
            },
            (Kind::ArgumentList, _) => self.moved_by(parent.parent()?),
            (Kind::Call, Field::Arguments) => self.moved_by(parent),
            _ => None,
        }
    }

    /// The same for the argument of a call.
    fn moved_by(self, call: Node<'a>) -> Option<Vec<Node<'a>>> {
        let callee = call.child(Field::Function)?;
        let method = callee.child(Field::Attribute).map(Node::text);
        if matches!(method, Some(b"append" | b"add" | b"extend")) {
            let list = callee.child(Field::Object)?;
            let is_own = |it: Node| it.assigned_value().is_some_and(is_empty_container);
            return reads_of(list).filter(|_| list.local_binders().all(is_own));
        }
        let Referent::Imported(function) = self.infer().expression(callee)? else { return None };
        CARRIERS.split(' ').any(|it| it.as_bytes() == function.path).then(|| vec![call])
    }

    /// What holds a mock next, beyond its function's own variables.
    fn shared_with(self, code: Node<'a>) -> Vec<Node<'a>> {
        let Some(parent) = code.parent() else { return Vec::new() };
        let uses = |target: Option<Node<'a>>| target.map(uses_of_target).unwrap_or_default();
        match parent.kind() {
            Kind::Assignment => uses(parent.child(Field::Left)),
            Kind::AsPattern => uses(parent.child(Field::Alias).and_then(Node::first_child)),
            Kind::Attribute if parent.text().ends_with(b".return_value") => vec![parent],
            Kind::Call | Kind::Lambda => vec![parent],
            Kind::Decorator => self
                .uses_of_parameters(code, |it, name| self.suite.injected(it, name) == Some(code)),
            Kind::ReturnStatement | Kind::Yield => {
                let fixture = Definition::around(code).and_then(|it| self.suite.as_fixture(it));
                let Some(fixture) = fixture else { return Vec::new() };
                let everywhere = code.module().root();
                self.uses_of_parameters(everywhere, |_, name| *name.text() == *fixture.name)
            }
            _ => Vec::new(),
        }
    }

    /// The uses of some parameters, of the functions in the statement around some code or in a module.
    fn uses_of_parameters(
        self,
        code: Node<'a>,
        is_meant: impl Fn(Definition<'a>, Node<'a>) -> bool,
    ) -> Vec<Node<'a>> {
        let within = code.statement().unwrap_or(code);
        self.resolver.budget.spend(within.size() / 16);
        let mut uses = Vec::new();
        for function in within.descendants().filter_map(Definition::of) {
            let names = function.parameters().into_iter().map(|it| it.name);
            uses.extend(names.filter(|&it| is_meant(function, it)).flat_map(uses_of));
        }
        uses
    }
}

/// The variable in `target.return_value = variable`, if that holds another mock.
fn answer_of(target: Node<'_>) -> Option<Node<'_>> {
    let is_set = target.field() == Field::Left && target.text().ends_with(b".return_value");
    if !is_set {
        return None;
    }
    let variable = target.assigned_value().filter(|it| it.kind() == Kind::Identifier)?;
    let maker = variable.only_value()?.child(Field::Function)?;
    maker.last_name().ends_with(b"Mock").then_some(variable)
}

/// The call that starts a patcher, and so gives its mock.
fn started(patcher: Node<'_>) -> Option<Node<'_>> {
    let call = patcher.parent()?.parent_of_kind(Kind::Call)?;
    let method = call.child(Field::Function)?.child(Field::Attribute)?.text();
    let starts = match patcher.field() {
        Field::Object => method == b"start",
        _ => matches!(method, b"enterContext" | b"enter_context" | b"enterClassContext"),
    };
    starts.then_some(call)
}

/// Where a variable is read, or an attribute of `self` is anywhere in its class and its file's subclasses.
pub(super) fn uses_of_target(target: Node<'_>) -> Vec<Node<'_>> {
    if target.kind() == Kind::Identifier {
        return uses_of(target);
    }
    let is_own =
        |it: Node| it.child(Field::Object).is_some_and(|it| matches!(it.text(), b"self" | b"cls"));
    let class = Definition::around(target).and_then(Definition::class);
    let Some((class, name)) = class.zip(target.child(Field::Attribute)).filter(|_| is_own(target))
    else {
        return Vec::new();
    };
    let family = with_subclasses(class);
    let attributes =
        family.iter().flat_map(|it| it.node().tokens_with(name.text())).filter_map(Node::parent);
    attributes.filter(|&it| is_own(it) && it.field() != Field::Left).collect()
}

/// A class, and those of its file that derive from it by name.
fn with_subclasses(class: Definition<'_>) -> Vec<Definition<'_>> {
    let mut family = vec![class];
    // A base stands above its subclasses, so one pass finds them at any distance.
    for other in Definition::all_in(class.module()).filter(|it| it.is_class() && *it != class) {
        if other.bases().any(|base| family.iter().any(|it| it.name() == base.text())) {
            family.push(other);
        }
    }
    family
}

fn is_empty_container(code: Node) -> bool {
    matches!(&code.tidy_text()[..], b"[]" | b"set()" | b"list()")
}

/// Where the variables in a target are read, unless it may belong to other code than its function's.
fn reads_of(target: Node<'_>) -> Option<Vec<Node<'_>>> {
    match target.kind() {
        Kind::Subscript => reads_of(target.child(Field::Value)?),
        Kind::PatternList | Kind::TuplePattern | Kind::ListPattern => {
            let each: Option<Vec<_>> = target.children().map(reads_of).collect();
            Some(each?.concat())
        }
        Kind::Identifier => {
            let scope = target.scope_binding(target.text())?;
            let is_given = target.local_binders().any(Node::is_parameter);
            let reads = scope.tokens_with(target.text()).filter(|it| it.is_read());
            (!is_given && scope.kind() != Kind::ClassDefinition).then(|| reads.collect())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use crate::pytest::testing::with_suite;

    /// The code around each use of what `make()` gives in a function's body.
    fn uses(body: &str) -> Vec<String> {
        with_suite(&[("test_a.py", &format!("def f(given):\n {body}"))], |suite| {
            let mut code = suite.resolver.checked.root().descendants();
            let call = code.find(|it| it.kind() == super::Kind::Call && it.text() == b"make()");
            let uses = suite.package().uses_of_value(call.unwrap()).into_iter();
            uses.map(|it| String::from_utf8_lossy(it.parent().unwrap().text()).into()).collect()
        })
    }

    #[test]
    fn a_value_is_followed_through_variables_and_containers() {
        assert_eq!(uses("a = [make() for _ in b]\n for i, c in enumerate(a): c.go()"), ["c.go"]);
        assert_eq!(uses("a = []\n a.append(make())\n other(a[0])"), ["(a[0])"]);
        assert_eq!(
            uses("a = {}\n a[make()] = 1\n return [b for b in a]"),
            ["return [b for b in a]"]
        );
        assert_eq!(uses("a = make()\n b = list([a])"), [""; 0]);
    }

    #[test]
    fn to_keep_it_in_another_s_object_is_a_use() {
        assert_eq!(uses("given.append(make())"), ["(make())"]);
        assert_eq!(uses("given[0] = make()"), ["given[0] = make()"]);
        assert_eq!(uses("given.kept = make()"), ["given.kept = make()"]);
    }
}
