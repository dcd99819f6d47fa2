//! The names that a piece hands on as values, and which a variable elsewhere may therefore hold.

use super::{Bindings, Clues, Reading};
use crate::source::tag::Tag;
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
        for line in source.pieces[piece].lines.clone() {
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
                    let callee = self.of_lexemes(start..at);
                    let is_seen = self.at(at - 1).has_any(Clues::DEFINED | Clues::VARIABLE)
                        || !callee.has_any(Clues::IMPORTED)
                            && (at == start + 1 || KEEPING.contains(&name));
                    if crate::semantic::IMPORTING_CALLS.iter().any(|it| it.as_bytes() == name)
                        || name == b"getattr"
                    {
                        let named = self.of_lexemes(start..lexemes.after(at));
                        passed |= self.vocabulary.handed_on(named, named) | Clues::IMPORTED;
                    }
                    let is_opaque = !is_seen
                        && !TRANSPARENT.contains(&name)
                        && lexemes.tag(own.start) != Tag::At;
                    kept_until = if is_opaque {
                        kept_until.max(lexemes.after(at))
                    } else {
                        kept_until.min(at)
                    };
                } else if start >= kept_until && !is_only_used(lexemes.tag_before(start), next) {
                    let named = self.of_lexemes(start..at);
                    if !named.is_empty() {
                        passed |= self.vocabulary.handed_on(named, self.at(at - 1));
                    }
                    if has_imports && self.is_imported_locally(start, line) {
                        let imported = self.meant_by(
                            Skim::of_line(self.module, line).expression(start..at),
                            Bindings::Followed,
                        );
                        passed |= self.vocabulary.handed_on(imported.all, imported.last);
                    }
                }
            }
        }
        passed
    }
}

/// Whether a name between two lexemes is compared, computed with or assigned to.
fn is_only_used(before: Tag, after: Tag) -> bool {
    let computes = |tag| matches!(tag, Tag::Comparison | Tag::Is | Tag::Not | Tag::Operator);
    computes(before)
        || computes(after)
        || matches!(after, Tag::Assign | Tag::Update | Tag::In | Tag::Bracket)
}
