//! What an expression could give, such as something that was imported, told without running
//! anything.
//!
//! Variables are followed to their bindings. An attribute or a function is known by its name alone:
//! it may give whatever any module in reach binds that name to.

mod members;
mod variables;

use rustc_hash::FxHashMap;

use super::passing::{KEEPING, may_give_back};
use super::{Clues, Modules, Pedigree, Reading, Source};
use crate::limits::deeper;
use crate::semantic::{IMPORTING_CALLS, Meaning};
use crate::source::tag::{Tag, Tags};
use crate::source::words;
use crate::suite::Suite;
use crate::syntax::{Field, Kind, Skim};

/// Past these, a value may be anything.
const MAX_DEPTH: usize = 32;
const MAX_FORGOTTEN: usize = 5000;

/// Who else can give the variables and attributes of some code their values.
pub enum Givers<'v, 'a> {
    /// Calls are not followed.
    Nobody,
    /// The checked file and all the helpers that it leads to.
    Modules(Modules<'v, 'a>),
    Anybody,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    /// By the address of a module, and a lexeme.
    Binder(usize, usize),
    Member(&'a [u8]),
    MemberInHelper(&'a [u8]),
    MethodNearHelper(&'a [u8]),
}

pub struct Origins<'v, 'a> {
    reading: &'v Reading<'v, 'a>,
    suite: &'v Suite<'a>,
    givers: Givers<'v, 'a>,
    known: FxHashMap<Key<'a>, Pedigree>,
    /// The keys that are being worked out, and the first that the current work has led back to.
    open: Vec<Key<'a>>,
    cycle_start: usize,
    /// How many keys were worked out in a cycle, and so could not be kept.
    forgotten: usize,
}

impl<'v, 'a> Origins<'v, 'a> {
    pub fn new(reading: &'v Reading<'v, 'a>, givers: Givers<'v, 'a>) -> Self {
        let (known, open) = Default::default();
        Self { reading, suite: reading.suite, givers, known, open, cycle_start: 0, forgotten: 0 }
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
                if let Some(made) = self.made_in_its_function(expression) {
                    return made;
                }
                let (owner, name) = (deeper(|| self.of(parts()[0])), parts()[1].text());
                match owner.source {
                    Source::Imported if owner.clues.has_any(Clues::OWNER) => Pedigree::ANY,
                    Source::Imported => owner.with(self.spelling(name)),
                    Source::Opaque => self.member_of_unseen(name).with(owner.clues),
                    Source::Own => self.member(name).with(owner.clues),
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
            Some(receiver) => self.method_of(receiver, name).with(self.of(receiver).clues),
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
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use super::*;
    use crate::suite::testing::with_suite;

    /// Each line that ends in a comment is an expression, with where its value may come from.
    const CODE: &str = "
import pytest, shop
from unittest.mock import patch
def make(): return shop.Cart()
def find(): return shop.config
def fill(new, old, far=shop.config):
    new  # Opaque
    old  # Imported
    far  # Imported
def pair(first, second):
    first  # Opaque
    second  # Imported
def later(given):
    given  # Imported
def rebind(item):
    item  # Imported
    if shop.flag:
        item = 1
    item  # Imported
    item = shop.Cart()
    item  # Opaque
class Fake:
    def __init__(self):
        self.db = shop.Database()
        self.db  # Opaque
    def swap(self):
        self.db = shop.config
    def read(self):
        self.db  # Imported
def use():
    rebind(shop.config)
    fill(new=shop.Cart(), old=shop.config)
    pair(1, shop.config)
    shop.call(later)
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
            let modules = || Rc::from([module]);
            let mut origins = Origins::new(&reading, Givers::Modules(Box::new(modules)));
            for comment in module.comments() {
                let line = Skim::of_line(module, module.logical_line_at(comment.start).unwrap());
                let found = format!("# {:?}", origins.of(line.expression(line.lexemes())).source);
                assert_eq!(found, CODE[comment.clone()], "{}", &CODE[line.range()]);
            }
        });
    }
}
