//! The names that a piece hands on as values, and which a variable elsewhere may therefore hold.

use std::ops::Range;

use super::{Bindings, Clues, Meant, Reading};
use crate::semantic::locals::Binder;
use crate::semantic::names::{QualifiedName, is_builtin};
use crate::semantic::{IMPORTING_CALLS, Meaning};
use crate::source::tag::Tag;
use crate::source::words;
use crate::syntax::Skim;

/// Python's functions that give back what they are given, or something in it.
const TRANSPARENT: [&[u8]; 19] = [
    b"partial",
    b"getattr",
    b"setattr",
    b"cast",
    b"list",
    b"tuple",
    b"dict",
    b"set",
    b"zip",
    b"enumerate",
    b"sorted",
    b"reversed",
    b"iter",
    b"copy",
    b"deepcopy",
    b"SimpleNamespace",
    b"closing",
    b"param",
    b"parametrize",
];
const COPYING: [&[u8]; 7] = [b"list", b"tuple", b"dict", b"set", b"sorted", b"copy", b"deepcopy"];
const INSPECTING: [&[u8]; 7] =
    [b"hasattr", b"isinstance", b"issubclass", b"len", b"print", b"repr", b"callable"];
/// Methods of lists and dicts that keep their argument, or give it back as a default.
pub(super) const KEEPING: [&[u8]; 9] = [
    b"append",
    b"add",
    b"extend",
    b"insert",
    b"update",
    b"setdefault",
    b"get",
    b"pop",
    b"enter_context",
];

pub(super) fn may_give_back(callee: &[u8]) -> bool {
    TRANSPARENT.contains(&callee) || KEEPING.contains(&callee)
}

impl Reading<'_, '_> {
    /// The clues of what a piece assigns, returns, loops over or gives to code of the suite.
    pub fn passed_in(&self, piece: usize) -> Clues {
        let (source, lexemes) = (&self.module.source, self.lexemes());
        let mut passed = Clues::NONE;
        let mut has_imports = false;
        let lines = source.pieces[piece].lines.clone();
        let has_own =
            source.outline().within(source.pieces[piece].header + 1..lines.end).next().is_some();
        for line in lines {
            let own = lexemes.of_line(line);
            if source.may_import(line) {
                has_imports = true;
                continue;
            }
            // Up to here, names go to code that can't be seen, or are only compared.
            let mut kept_until = own.start;
            let mut at = own.start;
            let is_header = matches!(lexemes.tag(own.start), Tag::Def | Tag::Async)
                && source.outline().headed_by(line).is_some();
            let mut is_default = false;
            while at < own.end {
                // Of a function's header, only the defaults are values.
                is_default = match lexemes.tag(at) {
                    Tag::Assign => true,
                    Tag::Colon | Tag::Arrow => lexemes.tag(own.end - 1) != Tag::Colon,
                    _ => is_default,
                };
                if lexemes.tag(at) == Tag::Lambda && at >= kept_until {
                    passed |= Clues::FUNCTION;
                }
                if lexemes.tag(at) != Tag::Name || is_header && !is_default {
                    at += 1;
                    continue;
                }
                let start = at;
                while lexemes.tag(at + 1) == Tag::Dot && lexemes.tag(at + 2) == Tag::Name {
                    at += 2;
                }
                let (name, next) = (
                    source.lexeme_text(at),
                    if at + 1 < own.end { lexemes.tag(at + 1) } else { Tag::End },
                );
                at += 1;
                if next == Tag::Parenthesis {
                    if IMPORTING_CALLS.iter().any(|it| it.as_bytes() == name) || name == b"getattr"
                    {
                        let named = self.of_lexemes(start..lexemes.after(at));
                        passed |= self.vocabulary.handed_on(Some(named), named) | Clues::IMPORTED;
                        if name != b"getattr" {
                            passed |= self.vocabulary.handed_on(
                                None,
                                (at..lexemes.after(at))
                                    .map(|it| self.vocabulary.clues_of(source.lexeme_text(it)))
                                    .collect(),
                            );
                        }
                    }
                    kept_until = if self.may_keep_arguments(start..at) {
                        kept_until.min(at)
                    } else {
                        kept_until.max(lexemes.after(at))
                    };
                } else if start >= kept_until
                    && (start > own.start || next != Tag::Colon)
                    && !is_only_used(lexemes.tag_before(start), next)
                {
                    passed |= self.passed_as(start..at, line, has_imports);
                    if !passed.has_any(Clues::FUNCTION)
                        && self.may_name_a_definition(start..at, line, has_own)
                    {
                        passed |= Clues::FUNCTION;
                    }
                }
            }
        }
        passed
    }

    /// Whether a run can get back what a call of this dotted name is given.
    fn may_keep_arguments(&self, callee: Range<usize>) -> bool {
        let name = self.module.source.lexeme_text(callee.end - 1);
        let is_imported = self.of_lexemes(callee.clone()).has_any(Clues::IMPORTED);
        // `patch.dict` is no `dict`.
        let is_transparent =
            TRANSPARENT.contains(&name) && (callee.len() == 1 || !is_builtin(name));
        self.at(callee.end - 1).has_any(Clues::DEFINED | Clues::VARIABLE)
            || !is_imported
                && (callee.len() == 1 && !INSPECTING.contains(&name) || KEEPING.contains(&name))
            || is_transparent
            || name == b"fixture"
    }

    /// `has_own` says whether the piece defines any inside itself.
    fn may_name_a_definition(&self, name: Range<usize>, line: usize, has_own: bool) -> bool {
        let is_named_so = self.at(name.end - 1).has_any(Clues::DEFINED);
        if name.len() > 1
            || self.lexemes().tag_before(name.start) == Tag::Dot
            || !is_named_so && !has_own
        {
            return is_named_so;
        }
        let binders = self.binders_of(name.start, line);
        let defines = |it: &Binder| {
            it.is_import || it.header().is_some_and(|own| own.extent().name == it.lexeme)
        };
        if binders.is_empty() { is_named_so } else { binders.iter().any(defines) }
    }

    /// The clues of a dotted name that is handed on.
    fn passed_as(&self, name: Range<usize>, line: usize, has_imports: bool) -> Clues {
        let (mut all, mut last) = (self.of_lexemes(name.clone()), self.at(name.end - 1));
        let code = || Skim::of_line(self.module, line).expression(name.clone());
        let is_local_import = has_imports && self.is_imported_locally(name.start, line);
        if is_local_import {
            Meant { all, last, .. } = self.meant_by(code(), Bindings::Followed);
        }
        let import = if all.has_any(Clues::IMPORTED) { Clues::IMPORTED } else { Clues::NONE };
        // A name with no binding, or one of the suite, may match by its last part alone.
        let is_loose =
            name.len() == 1 && (all.has_any(Clues::LOOSE) || !all.has_any(Clues::IMPORTED));
        let others = if is_loose { Clues::ALL.without(Clues::IMPORTED) } else { all };
        let rough =
            self.vocabulary.handed_on(Some(others), last) | self.vocabulary.handed_on(None, last);
        if rough.is_empty() || self.is_copied(name.clone()) {
            return import;
        }
        // What a variable holds was handed on where it got its value.
        if is_local_import {
            return import | rough;
        }
        if self.lexemes().tag_before(name.start) == Tag::Dot {
            return import | self.vocabulary.handed_on(Some(all), last);
        }
        if !self.binders_of(name.start, line).is_empty() {
            return if name.len() == 1 {
                import
            } else {
                import | self.vocabulary.handed_on(Some(all), last)
            };
        }
        // A name has the clues of all that its binding spells, so the resolver tells what it is.
        let resolver = self.suite.resolver;
        let mut parts: Vec<_> = match resolver.meaning(code()) {
            Meaning::Imported(named)
                if named.path.contains(&b'.') && !is_loose
                    || all.has_any(Clues::IMPORTED) && !all.has_any(Clues::LOOSE) =>
            {
                words(&named.path).map(|it| self.vocabulary.clues_of(it)).collect()
            }
            Meaning::Definition(named) => QualifiedName::defined(resolver.files, named)
                .parts
                .iter()
                .map(|it| self.vocabulary.clues_of(it))
                .collect(),
            Meaning::Value(_) => return import,
            _ => return import | rough,
        };
        let last = parts.pop().unwrap_or_default();
        let others =
            if parts.is_empty() { None } else { Some(parts.into_iter().chain([import]).collect()) };
        import | self.vocabulary.handed_on(others, last)
    }

    /// Whether only the items of what a name stands for go any further.
    fn is_copied(&self, name: Range<usize>) -> bool {
        let lexemes = self.lexemes();
        match lexemes.tag_before(name.start) {
            Tag::Star | Tag::DoubleStar | Tag::In => true,
            Tag::Parenthesis if name.start > 1 => {
                COPYING.contains(&self.module.source.lexeme_text(name.start - 2))
            }
            _ => false,
        }
    }
}

/// Whether a name between two lexemes is compared, computed with or assigned to.
fn is_only_used(before: Tag, after: Tag) -> bool {
    let computes = |tag| matches!(tag, Tag::Comparison | Tag::Is | Tag::Not | Tag::Operator);
    computes(before)
        || computes(after)
        || matches!(after, Tag::Assign | Tag::Update | Tag::In | Tag::Bracket)
}
