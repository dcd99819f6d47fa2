//! What an expression could give, such as something that was imported, told without running anything.
//!
//! Variables are followed to their bindings. An attribute or a function is known by its name alone:
//! it may give whatever any module in reach binds that name to.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::locals::{Binder, Locals};
use super::passing::{KEEPING, may_give_back};
use super::{Clues, Pedigree, Reading, Source};
use crate::limits::deeper;
use crate::semantic::names::{QualifiedName, is_builtin};
use crate::semantic::{Definition, IMPORTING_CALLS, Meaning};
use crate::source::bindings::{Mention, Usage};
use crate::source::tag::{Tag, Tags};
use crate::source::words;
use crate::suite::Suite;
use crate::syntax::{Field, Kind, Module, Skim};

/// Past these, a value may be anything.
const MAX_DEPTH: usize = 32;
const MAX_FORGOTTEN: usize = 5000;

/// Who else can give the variables and attributes of some code their values.
pub enum Givers<'a> {
    /// Calls are not followed.
    Nobody,
    /// The checked file and all the helpers that it leads to.
    Modules(Vec<&'a Module>),
    Anybody,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    /// By the address of a module, and a lexeme.
    Binder(usize, usize),
    Member(&'a [u8]),
}

pub struct Origins<'v, 'a> {
    reading: &'v Reading<'v, 'a>,
    suite: &'v Suite<'a>,
    givers: Givers<'a>,
    locals: FxHashMap<(usize, usize), Rc<Locals<'a>>>,
    known: FxHashMap<Key<'a>, Pedigree>,
    /// The keys that are being worked out, and the first that the current work has led back to.
    open: Vec<Key<'a>>,
    cycle_start: usize,
    /// How many keys were worked out in a cycle, and so could not be kept.
    forgotten: usize,
}

impl<'v, 'a> Origins<'v, 'a> {
    pub fn new(reading: &'v Reading<'v, 'a>, givers: Givers<'a>) -> Self {
        let (locals, known, open) = Default::default();
        Self {
            reading,
            suite: reading.suite,
            givers,
            locals,
            known,
            open,
            cycle_start: 0,
            forgotten: 0,
        }
    }

    fn once(&mut self, key: Key<'a>, work: impl FnOnce(&mut Self) -> Pedigree) -> Pedigree {
        if let Some(&known) = self.known.get(&key) {
            return known;
        }
        let place = self.open.len();
        if place == MAX_DEPTH || self.forgotten > MAX_FORGOTTEN {
            return Pedigree::ANY;
        }
        if let Some(earlier) = self.open.iter().position(|&it| it == key) {
            self.cycle_start = self.cycle_start.min(earlier);
            // What it turns out to be is added where the cycle started.
            return Pedigree::OWN;
        }
        self.open.push(key);
        let outer = std::mem::replace(&mut self.cycle_start, place);
        let pedigree = deeper(|| work(self));
        self.open.pop();
        if self.cycle_start == place || pedigree == Pedigree::ANY {
            self.known.insert(key, pedigree);
        } else {
            self.forgotten += 1;
        }
        self.cycle_start = self.cycle_start.min(outer);
        pedigree
    }

    pub fn of(&mut self, expression: Skim<'a>) -> Pedigree {
        use Kind::*;
        let expression = expression.without_parentheses();
        let Some(kind) = expression.kind else { return Pedigree::ANY };
        let parts = || expression.children().unwrap_or_default();
        match kind {
            String | ConcatenatedString | Integer | Other | None | True | False => Pedigree::PLAIN,
            NotOperator | UnaryOperator | ComparisonOperator => Pedigree::PLAIN,
            List | Tuple | Set | Dictionary | BinaryOperator => {
                let has_names = expression.has_lexeme(Tags::of(&[Tag::Name, Tag::Lambda]));
                let is_empty = expression.lexemes().len() == 2;
                if has_names || is_empty { Pedigree::OWN } else { Pedigree::PLAIN }
            }
            _ if kind.is_comprehension() => Pedigree::OWN,
            Await | BooleanOperator | ConditionalExpression if !parts().is_empty() => {
                Pedigree::from_iter(parts().into_iter().map(|it| deeper(|| self.of(it))))
            }
            Assignment => {
                expression.child(Field::Right).map_or(Pedigree::ANY, |it| deeper(|| self.of(it)))
            }
            Identifier => self.variable(expression),
            Subscript => deeper(|| self.of(parts()[0])).of_its_items(),
            Attribute => {
                let (owner, name) = (deeper(|| self.of(parts()[0])), parts()[1].text());
                match owner.source {
                    Source::Imported if owner.clues.has_any(Clues::OWNER) => Pedigree::ANY,
                    Source::Imported => owner.with(self.spelling(name)),
                    _ => self.member(name).with(owner.clues),
                }
            }
            Call => deeper(|| self.result(parts()[0])).called(),
            _ => Pedigree::ANY,
        }
    }

    /// What calling some code gives. A function stands for its results.
    fn result(&mut self, callee: Skim<'a>) -> Pedigree {
        let name = callee.module.source.lexeme_text(callee.lexemes().end - 1);
        let receiver = callee.child(Field::Object);
        match receiver {
            _ if matches!(name, b"dict" | b"list" | b"set" | b"tuple" | b"super") => Pedigree::OWN,
            Some(receiver) if KEEPING.contains(&name) && self.is_variable(receiver) => {
                self.of(receiver).of_its_items().or(self.method(callee, name))
            }
            _ if IMPORTING_CALLS.iter().any(|it| it.as_bytes() == name) => Pedigree::ANY,
            _ if matches!(name, b"copy" | b"deepcopy" | b"SimpleNamespace") => Pedigree::OWN,
            _ if may_give_back(name) && !KEEPING.contains(&name) || name == b"next" => {
                Pedigree::ANY
            }
            _ if !self.is_variable(callee) => match self.suite.resolver.meaning(callee) {
                Meaning::Definition(definition) => self.definition(definition),
                Meaning::Imported(it) if !it.is_in_suite() => {
                    let is_bound = it.path.contains(&b'.');
                    Pedigree::PLAIN.with(
                        self.spelling(&it.path) | if is_bound { Clues::NONE } else { Clues::LOOSE },
                    )
                }
                _ => self.method(callee, name),
            },
            _ => self.method(callee, name),
        }
    }

    fn method(&mut self, callee: Skim<'a>, name: &'a [u8]) -> Pedigree {
        match callee.child(Field::Object) {
            Some(receiver) => self.member(name).with(self.of(receiver).clues),
            None => self.of(callee),
        }
    }

    fn spelling(&self, text: &[u8]) -> Clues {
        words(text).map(|word| self.reading.vocabulary.clues_of(word)).collect()
    }

    /// A name that an import binds, or that has no binding.
    fn imported(&self, clues: Clues) -> Pedigree {
        let is_of_suite = clues.has_any(Clues::DEFINED | Clues::VARIABLE | Clues::OWNER);
        let mut pedigree = Pedigree::PLAIN.with(clues);
        pedigree.source = Source::Imported;
        if is_of_suite { Pedigree::ANY } else { pedigree }
    }

    fn binders(&mut self, module: &'a Module, line: usize, at: usize) -> Vec<Binder<'a>> {
        let Some(word) = module.source.lexemes().word_at(at) else { return Vec::new() };
        let piece = module.piece_of_line(line);
        let locals = self.locals.entry((module.address(), piece));
        locals.or_insert_with(|| Rc::new(Locals::new(module, piece))).binders(word).into_vec()
    }

    /// Whether some code is anything but a dotted name that starts outside its function.
    fn is_variable(&mut self, code: Skim<'a>) -> bool {
        let is_part = |at| matches!(code.module.source.lexemes().tag(at), Tag::Name | Tag::Dot);
        !code.lexemes().all(is_part)
            || !self.binders(code.module, code.line(), code.lexemes().start).is_empty()
    }

    fn variable(&mut self, name: Skim<'a>) -> Pedigree {
        let (module, source) = (name.module, &name.module.source);
        let mut binders = self.binders(module, name.line(), name.lexemes().start);
        if binders.is_empty() {
            let mentions = source.mentions(None, name.text());
            if mentions.is_empty() && is_builtin(name.text()) {
                return Pedigree::PLAIN.with(self.spelling(name.text()));
            }
            // A helper's variables count as imported by those who use it.
            let is_assigned = |it: &Mention| matches!(it.usage, Usage::Assigns { .. });
            let is_shared = !std::ptr::eq(module, self.suite.resolver.checked)
                && mentions.iter().any(is_assigned);
            if is_shared
                || mentions.iter().all(|it| matches!(it.usage, Usage::Imports | Usage::Touches))
            {
                let bound =
                    self.reading.walk(|it| it.global(module, name.text()).unwrap_or(Clues::LOOSE));
                return self.imported(bound | self.spelling(name.text()));
            }
            for mention in mentions.iter().filter(|it| it.usage.binds()) {
                let lexeme = match mention.usage {
                    Usage::Defines(id) => source.outline().get(id).name,
                    Usage::Assigns { value: (start, _) } => start as usize - 2,
                    _ => return Pedigree::ANY,
                };
                binders.push(Binder { module, line: mention.line, lexeme, is_import: false });
            }
            if binders.is_empty() || source.bindings().is_declared_global(mentions[0].word) {
                return Pedigree::ANY;
            }
        }
        Pedigree::from_iter(binders.into_iter().map(|binder| {
            self.once(Key::Binder(module.address(), binder.lexeme), |it| it.bound_by(binder))
        }))
    }

    fn bound_by(&mut self, binder: Binder<'a>) -> Pedigree {
        let (source, lexemes) = (&binder.module.source, binder.module.source.lexemes());
        let line = Skim::of_line(binder.module, binder.line);
        if let Some(definition) = binder.header() {
            let is_its_name = definition.extent().name == binder.lexeme;
            return if is_its_name {
                self.definition(definition)
            } else {
                self.parameter(binder, definition)
            };
        }
        if binder.is_import {
            let name = source.lexeme_text(binder.lexeme);
            return self.imported(
                self.reading.walk(|it| it.import_line(binder.module, binder.line, name)),
            );
        }
        if !lexemes.is_balanced(binder.line) {
            return Pedigree::ANY;
        }
        if lexemes.tag_before(binder.lexeme) == Tag::As {
            let header = line.headed_at(binder.line);
            let items = header.children().and_then(|it| it.first()?.children()).unwrap_or_default();
            let item = items.into_iter().find(|it| it.lexemes().end == binder.lexeme + 1);
            return match (header.kind, item) {
                (Some(Kind::ExceptClause), _) => Pedigree::OWN,
                (Some(Kind::WithStatement), Some(item)) => {
                    let manager = line.expression(item.lexemes().start..binder.lexeme - 1);
                    let manager = self.of(manager);
                    if manager.source == Source::Opaque {
                        return manager;
                    }
                    manager.or(self.member(b"__enter__").or(self.member(b"__aenter__")).called())
                }
                _ => Pedigree::ANY,
            };
        }
        match binder.value() {
            Some(value) if value.kind.is_some() => self.of(value),
            _ if lexemes.tag(line.lexemes().start) == Tag::For
                && !source.lines[binder.line].is_divided =>
            {
                let items = line.headed_at(binder.line).child(Field::Right);
                items.map_or(Pedigree::ANY, |it| self.of(it).of_its_items())
            }
            _ => self.assigned_on(line, binder.lexeme),
        }
    }

    /// What a line assigns to the target that ends at a lexeme.
    fn assigned_on(&mut self, line: Skim<'a>, target: usize) -> Pedigree {
        let (source, end) = (&line.module.source, line.lexemes().end);
        let last_sign = source.separators(line.lexemes(), Tag::Assign).last();
        let next = source.lexemes().tag(target + 1);
        match last_sign {
            _ if line.tags().has_any(Tags::of(&[Tag::Semicolon, Tag::Walrus])) => Pedigree::ANY,
            Some(sign) if sign > target => {
                let value = self.of(line.expression(sign + 1..end));
                if matches!(next, Tag::Assign | Tag::Colon) { value } else { value.of_its_items() }
            }
            _ if next == Tag::Update || source.lexemes().tag_before(target) == Tag::Del => {
                Pedigree::OWN
            }
            _ => Pedigree::ANY,
        }
    }

    fn parameter(&mut self, binder: Binder<'a>, function: Definition<'a>) -> Pedigree {
        let (source, lexemes) = (&binder.module.source, binder.module.source.lexemes());
        let (name, offset) =
            (source.lexeme_text(binder.lexeme), lexemes.range(binder.lexeme).start);
        if binder.is_receiver_of(function) {
            return Pedigree::OWN.with(Clues::LOOSE);
        }
        let Some(own) = function.parameters().into_iter().find(|it| it.offset == offset) else {
            let is_starred =
                matches!(lexemes.tag_before(binder.lexeme), Tag::Star | Tag::DoubleStar);
            return if is_starred { Pedigree::OWN } else { Pedigree::ANY };
        };
        if let Some(patch) = self.suite.injected(function, offset) {
            return self.of(patch);
        }
        if matches!(self.givers, Givers::Nobody) {
            return Pedigree::PLAIN;
        }
        let Givers::Modules(modules) = &self.givers else { return Pedigree::ANY };
        let is_called =
            |word| lexemes.occurrences(word).any(|at| lexemes.tag_before(at) != Tag::Def);
        let is_run_by_pytest = self.suite.is_fixture(function)
            || self.suite.has_tests(function)
                && !function.is_local()
                && !lexemes.word_at(function.extent().name).is_some_and(is_called);
        if own.has_default || !is_run_by_pytest || modules.iter().any(|it| may_supply(it, name)) {
            return Pedigree::ANY;
        }
        self.member(name).called()
    }

    fn definition(&mut self, definition: Definition<'a>) -> Pedigree {
        let name = QualifiedName::defined(self.suite.resolver.files, definition);
        let own = name.parts.iter().map(|it| self.spelling(it)).collect();
        if definition.is_class() || matches!(self.givers, Givers::Nobody) {
            return Pedigree::OWN.with(own).returned();
        }
        let (module, extent) = (definition.module, definition.extent());
        self.once(Key::Binder(module.address(), extent.name + 1), |origins| {
            let (lexemes, outline) = (module.source.lexemes(), module.source.outline());
            let gives = |&at: &usize| matches!(lexemes.tag(at), Tag::Return | Tag::Yield);
            let mut results = Vec::new();
            for at in definition.lexemes().filter(gives) {
                let line = Skim::of_line(module, lexemes.line_of(at));
                let is_own = line.line() == extent.header
                    || outline.scope_of(line.line()) == Some(definition.id);
                if is_own && at + 1 < line.lexemes().end {
                    results.push(line.expression(at + 1..line.lexemes().end));
                }
            }
            Pedigree::from_iter(results.into_iter().map(|it| origins.of(it))).returned().with(own)
        })
    }

    /// What any attribute, method or fixture of some name may give.
    fn member(&mut self, name: &'a [u8]) -> Pedigree {
        self.once(Key::Member(name), |origins| {
            let modules = match &origins.givers {
                Givers::Nobody => return Pedigree::OWN.returned(),
                // `request.param`.
                Givers::Modules(modules) if name != b"param" => modules.clone(),
                Givers::Anybody if origins.is_set_by_helper(name) => vec![origins.reading.module],
                _ => return Pedigree::ANY,
            };
            let places = modules.into_iter().flat_map(|module| {
                let word = module.source.find_word(name);
                word.into_iter()
                    .flat_map(|it| module.source.lexemes().occurrences(it))
                    .map(move |at| (module, at))
            });
            Pedigree::from_iter(places.map(|(module, at)| origins.given_at(module, at)))
                .with(origins.spelling(name))
        })
    }

    /// An attribute that a helper's own methods set is taken to be that helper's business.
    fn is_set_by_helper(&self, name: &[u8]) -> bool {
        let (source, lexemes) = (&self.reading.module.source, self.reading.lexemes());
        let is_set = |at: usize| {
            at > 1
                && lexemes.tag_before(at) == Tag::Dot
                && source.lexeme_text(at - 2) == b"self"
                && matches!(lexemes.tag(at + 1), Tag::Assign | Tag::Colon)
        };
        source.find_word(name).is_some_and(|word| lexemes.occurrences(word).any(is_set))
    }

    /// What one occurrence of a member's name binds it to, if it does.
    fn given_at(&mut self, module: &'a Module, at: usize) -> Pedigree {
        let (source, lexemes) = (&module.source, module.source.lexemes());
        let (before, after) = (lexemes.tag_before(at), lexemes.tag(at + 1));
        let is_quoted = lexemes.tag(at) == Tag::QuotedName;
        let may_bind = matches!(after, Tag::Assign | Tag::Colon | Tag::Comma)
            || matches!(before, Tag::Def | Tag::Class);
        if !may_bind && !is_quoted {
            return Pedigree::PLAIN;
        }
        let line = Skim::of_line(module, lexemes.line_of(at));
        if is_quoted {
            let sets = line.lexemes().any(|it| source.lexeme_text(it) == b"setattr");
            return if sets { Pedigree::ANY } else { Pedigree::PLAIN };
        }
        let outline = source.outline();
        if let Some(id) = outline.headed_by(line.line()) {
            let is_its_name = outline.get(id).name == at;
            return if is_its_name {
                self.definition(Definition { module, id })
            } else {
                Pedigree::PLAIN
            };
        }
        let is_outermost = lexemes.outermost(line.lexemes()).any(|it| it == at);
        if !is_outermost && after == Tag::Assign {
            return self.given_by_keyword(line, at);
        }
        let is_local = outline.scope_of(line.line()).is_some_and(|it| !outline.get(it).is_class);
        let is_target = source.separators(line.lexemes(), Tag::Assign).any(|sign| sign > at);
        if is_target && (before == Tag::Dot || !is_local) {
            self.assigned_on(line, at)
        } else {
            Pedigree::PLAIN
        }
    }

    /// A class of the suite may make a field of a keyword argument.
    fn given_by_keyword(&mut self, line: Skim<'a>, keyword: usize) -> Pedigree {
        let mut innermost = None;
        line.each_call(|call| {
            let is_its = |it: &Skim| it.lexemes().start == keyword;
            let arguments = call.child(Field::Arguments).and_then(Skim::children);
            let own =
                arguments.into_iter().flatten().find(is_its).and_then(|it| it.child(Field::Value));
            innermost = innermost.or(call.child(Field::Function).zip(own));
        });
        match innermost {
            Some((callee, _)) if self.result(callee).source == Source::Opaque => Pedigree::PLAIN,
            Some((_, value)) => self.of(value),
            None => Pedigree::ANY,
        }
    }
}

/// Whether a module may have this name as that of a parameter, or as a fixture's other name.
fn may_supply(module: &Module, name: &[u8]) -> bool {
    let (source, lexemes) = (&module.source, module.source.lexemes());
    let Some(word) = source.find_word(name) else { return false };
    let has_parameters = source.find_word(b"parametrize").is_some();
    lexemes.occurrences(word).filter(|&at| lexemes.tag(at).is_quoted()).any(|at| {
        let line = lexemes.line_of(at);
        let is_outside_bodies =
            source.outline().scope_of(line).is_none_or(|it| source.outline().get(it).is_class);
        let is_on = |word: &[u8]| lexemes.of_line(line).any(|it| source.lexeme_text(it) == word);
        has_parameters && is_outside_bodies || is_on(b"parametrize") || is_on(b"fixture")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suite::testing::with_suite;

    /// Each line that ends in a comment is an expression, with where its value may come from.
    const CODE: &str = "
import pytest, shop
from unittest.mock import patch
def make(): return shop.Cart()
def find(): return shop.config
@pytest.fixture
def cart(): yield make()
@pytest.fixture
def config(): yield find()
class TestA:
    def setup_method(self): self.mine = make()
    @patch('a.b')
    @pytest.mark.parametrize('given', [shop])
    def test_it(self, mock, cart, config, given, far):
        self.shared = config
        local, made = shop.config, 1
        with open('a') as file: pass
        shop.Cart().items  # Opaque
        mock.method  # Opaque
        far['a']  # Opaque
        file  # Opaque
        cart  # Own
        self.mine  # Own
        config.level  # Imported
        self.shared  # Imported
        given  # Imported
        local  # Imported
        [shop][0]  # Imported
";

    #[test]
    fn imports_are_followed_through_variables_attributes_and_fixtures() {
        with_suite(&[("test_a.py", CODE)], |suite| {
            let module = suite.resolver.checked;
            let vocabulary = crate::clues::Vocabulary::default();
            let reading = Reading::new(&suite, module, &vocabulary);
            let mut origins = Origins::new(&reading, Givers::Modules(vec![module]));
            for comment in module.comments() {
                let line = Skim::of_line(module, module.logical_line_at(comment.start).unwrap());
                let found = format!("# {:?}", origins.of(line.expression(line.lexemes())).source);
                assert_eq!(found, CODE[comment.clone()], "{}", &CODE[line.range()]);
            }
        });
    }
}
