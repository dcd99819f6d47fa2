//! Where a callback goes, and what a function of the project does with it.

use bstr::ByteSlice;

use super::Package;
use super::holders::uses_of_target;
use crate::limits::MAX_NAME_CHAIN;
use crate::syntax::{Definition, Field, Kind, Node};

/// An argument, with the call that is given it.
pub(super) type Handover<'a> = (Node<'a>, Node<'a>);

/// The code that spells a name where it is visible, other than where that is bound.
pub(super) fn uses_of(name: Node) -> Vec<Node> {
    let scope = name.scope_binding(name.text()).filter(|it| it.kind().is_function());
    let words = scope.unwrap_or(name.module().root()).tokens_with(name.text());
    let uses = words.filter(|it| it.is_read() || it.field() == Field::Attribute && scope.is_none());
    uses.map(|it| it.parent().filter(|_| it.field() == Field::Attribute).unwrap_or(it)).collect()
}

/// The code that holds a function once some code has had it: a partial, a lambda, a mock whose
/// `side_effect` it is, a variable, or the coroutines that it makes. `None` if it may be called there.
fn holders_of(code: Node, is_async: bool) -> Option<Vec<Node>> {
    let parent = code.parent()?;
    let is_lambda = |it: &Node| it.kind() == Kind::Lambda;
    Some(match (parent.kind(), code.field()) {
        (Kind::Call, Field::Function) if is_async => vec![parent],
        (Kind::Call, Field::Function) => {
            let mut around = parent.ancestors().skip(1);
            vec![around.find(|it| it.kind() != Kind::ParenthesizedExpression).filter(is_lambda)?]
        }
        (Kind::KeywordArgument | Kind::ArgumentList, _) => vec![handover(code)?.1],
        (Kind::Assignment, Field::Right) => {
            let target = parent.child(Field::Left)?;
            let mock =
                target.child(Field::Object).filter(|_| target.text().ends_with(b".side_effect"));
            let variable =
                Some(mock.unwrap_or(target)).filter(|it| it.kind() == Kind::Identifier)?;
            // A patch's mock is also reached through the patched name.
            let is_new = |it: Node| it.assigned_value().is_some_and(|it| !names_a_patch(it));
            if !variable.scope_binding(variable.text())?.binders(variable.text()).all(is_new) {
                return None;
            }
            // To set a mock up or to ask it something is not to call it.
            uses_of(variable).into_iter().filter(|it| it.field() != Field::Object).collect()
        }
        (Kind::ListSplat, _) => vec![parent],
        (Kind::List | Kind::ListComprehension | Kind::GeneratorExpression, _) if is_async => {
            vec![parent]
        }
        _ => return None,
    })
}

/// Whether code has `patch`, `monkeypatch` or a `patcher` in it.
pub(super) fn names_a_patch(code: Node) -> bool {
    let mut names = code.descendants_of_kind(Kind::Identifier);
    names.any(|it| it.last_name().contains_str("patch"))
}

fn handover(argument: Node<'_>) -> Option<Handover<'_>> {
    let given = argument.parent_of_kind(Kind::KeywordArgument).unwrap_or(argument);
    Some((argument, given.parent_of_kind(Kind::ArgumentList)?.parent()?))
}

/// Whether a call only wraps its argument.
fn only_wraps((argument, call): Handover) -> bool {
    let callee = call.child(Field::Function).map_or(&[][..], Node::last_name);
    let is_effect = argument.parent().is_some_and(|it| it.name().text() == b"side_effect");
    match callee {
        b"partial" => call.argument("", Some(0)) == Some(argument),
        _ => is_effect && (callee.ends_with(b"Mock") || callee.ends_with(b"create_autospec")),
    }
}

/// Where some uses of a function lead, unless one of them may call it.
fn handovers_from(mut waiting: Vec<Node<'_>>, is_async: bool) -> Option<Vec<Handover<'_>>> {
    let mut found = Vec::new();
    // A variable may be given itself.
    for _ in 0..MAX_NAME_CHAIN {
        let Some(code) = waiting.pop() else { return Some(found) };
        match handover(code).filter(|&it| !only_wraps(it)) {
            Some(handover) => found.insert(0, handover),
            None => waiting.extend(holders_of(code, is_async)?),
        }
    }
    None
}

impl<'a> Package<'_, 'a> {
    /// The calls that a function is handed to, if its file does nothing else with it.
    pub fn handovers(self, function: Definition<'a>) -> Option<Vec<Handover<'a>>> {
        self.known.handovers.get(function, || self.find_handovers(function))
    }

    fn find_handovers(self, function: Definition<'a>) -> Option<Vec<Handover<'a>>> {
        let is_async = function.node().is_async();
        let uses = uses_of(function.node().name());
        // An attribute of that name may be another object's.
        for &code in uses.iter().filter(|it| it.kind() == Kind::Attribute) {
            if self.definition_of(code)? != function {
                return None;
            }
        }
        handovers_from(uses, is_async)
    }

    /// The calls that the callee hands an argument on to, if it does nothing else with it.
    pub fn passes_on(self, argument: Node<'a>) -> Option<Vec<Node<'a>>> {
        let all = handovers_from(uses_of(self.parameter_for(argument)?), false)?;
        Some(all.into_iter().map(|(_, call)| call).collect())
    }

    /// Where the callee, or the object that keeps it, calls an argument, if nothing else is done
    /// with it but to ask whether it is there.
    pub fn calls_of(self, argument: Node<'a>) -> Option<Vec<Node<'a>>> {
        let name = self.parameter_for(argument).or_else(|| self.name_replaced_by(argument))?;
        let (mut holders, mut calls) = (uses_of(name), Vec::new());
        for done in 0..MAX_NAME_CHAIN {
            let Some(&code) = holders.get(done) else { return Some(calls) };
            let parent = code.parent()?;
            let is_asked = code.field() == Field::Condition
                || matches!(parent.kind(), Kind::ComparisonOperator | Kind::NotOperator);
            if code.field() == Field::Function {
                calls.push(parent);
            } else if !is_asked {
                let mut next = kept_by_self(code).or_else(|| self.moved_to(code))?;
                next.retain(|it| !holders.contains(it));
                holders.extend(next);
            }
        }
        None
    }

    /// The name in a module of the package that a patch puts an argument in the place of, if no other
    /// module looks it up there: it is from an import, or no other spells it.
    fn name_replaced_by(self, argument: Node<'a>) -> Option<Node<'a>> {
        let (_, patch) = handover(argument)?;
        let callee = patch.child(Field::Function)?;
        let words: Vec<_> =
            callee.child(Field::Object).into_iter().chain([callee]).map(Node::last_name).collect();
        if !matches!(
            words[..],
            [.., b"patch"] | [.., b"patch", b"object"] | [b"monkeypatch", b"setattr"]
        ) {
            return None;
        }
        let mut dotted = self.owner_named(patch.argument("target", Some(0))?)?;
        if let Some(member) = patch.argument("attribute", Some(1)).and_then(Node::string) {
            dotted = [dotted, member].join(&b'.');
        }
        let (owner, name) = dotted.rsplit_once_str(".")?;
        let module = self.resolver.project.module_of(&self.module_named(owner)?)?;
        let is_package = module.path().ends_with("__init__.py");
        let binder = module.root().binders(name).next()?;
        // What a package imports, it offers to other modules.
        let is_own_import = binder.import().is_some() && !is_package;
        let is_spelt_only_there = || self.resolver.project.package_files_with(name, 1).is_some();
        (is_own_import || is_spelt_only_there()).then_some(binder)
    }

    /// The name by which a function or a constructor of the project gets an argument.
    fn parameter_for(self, argument: Node<'a>) -> Option<Node<'a>> {
        let (_, call) = handover(argument)?;
        let list = call.child(Field::Arguments)?;
        let given = argument.ancestors().find(|it| it.parent() == Some(list))?;
        let callee = self.definition_of(call.child(Field::Function)?)?;
        let function =
            if callee.is_class() { self.suite.method(callee, b"__init__")? } else { callee };
        let mut parameters =
            function.parameters().into_iter().skip(usize::from(function.takes_self()));
        let parameter = match given.child(Field::Name).filter(|_| given != argument) {
            Some(keyword) => parameters.find(|it| it.name.text() == keyword.text())?,
            None => parameters.nth(list.children().position(|it| it == given)?)?,
        };
        Some(parameter.name)
    }
}

/// What holds a callback next, where code puts it in an attribute of `self`, or looks into a table of such.
fn kept_by_self(code: Node<'_>) -> Option<Vec<Node<'_>>> {
    let parent = code.parent()?;
    let store = match (parent.kind(), code.field()) {
        (Kind::Assignment, Field::Right) => parent.child(Field::Left)?,
        (Kind::ArgumentList, _) => {
            let callee = parent.parent()?.child(Field::Function)?;
            matches!(callee.child(Field::Attribute)?.text(), b"append" | b"add")
                .then_some(callee)?
        }
        (Kind::Attribute, _) => {
            return match parent.child(Field::Attribute)?.text() {
                b"get" | b"setdefault" | b"copy" => Some(vec![parent.parent()?]),
                b"remove" | b"discard" | b"clear" => Some(Vec::new()),
                _ => None,
            };
        }
        _ => return None,
    };
    let mut owners = std::iter::successors(Some(store), |it| it.first_child());
    owners.find(|it| it.is_attribute_of_self()).map(uses_of_target)
}
