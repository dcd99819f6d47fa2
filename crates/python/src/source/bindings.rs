//! Which lines bind a name. The name resolver, the interpreter and the triggers all start here.

use std::ops::Range;

use super::Source;
use super::definitions::DefinitionId;
use super::lexemes::WordId;
use super::tag::{Tag, Tags};

/// What a line does with a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Usage {
    Defines(DefinitionId),
    Imports,
    /// `name = value`, with the lexemes of the value.
    Assigns {
        value: (u32, u32),
    },
    /// It is unpacked into, updated, deleted, or the target of `for`, `as`, `:=` or `case`.
    Rebinds,
    /// A parameter of a function or lambda, or a comprehension's variable.
    BindsInside,
    /// It is only read, which may change the object that it names, as in `name.append(x)`.
    Touches,
}

impl Usage {
    pub(crate) fn binds(self) -> bool {
        !matches!(self, Self::Touches | Self::BindsInside)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Mention {
    pub(crate) scope: Option<DefinitionId>,
    pub(crate) word: WordId,
    pub(crate) line: usize,
    pub(crate) usage: Usage,
}

/// The mentions at the level of the module and of its classes. A function's are found on demand.
pub(crate) struct Bindings {
    /// By scope, word and line.
    mentions: Vec<Mention>,
    /// The names that some function declares `global`.
    globals: Vec<WordId>,
    /// The lines that import `*`.
    pub(crate) stars: Vec<usize>,
}

impl Bindings {
    pub(super) fn new(source: &Source) -> Self {
        let (lexemes, outline) = (source.lexemes(), source.outline());
        let mut found = Self { mentions: Vec::new(), globals: Vec::new(), stars: Vec::new() };
        for line in 0..source.lines.len() {
            let scope = outline.scope_of(line);
            let own = lexemes.of_line(line);
            if lexemes.tag(own.start) == Tag::Global {
                found.globals.extend(own.clone().filter_map(|at| lexemes.word_at(at)));
            }
            if scope.is_some_and(|scope| !outline.get(scope).is_class) {
                continue;
            }
            if lexemes.tag_before(own.end) == Tag::Star {
                found.stars.push(line);
            }
            source.each_usage(line, |at, usage| {
                if usage != Usage::BindsInside
                    && let Some(word) = lexemes.word_at(at)
                {
                    found.mentions.push(Mention { scope, word, line, usage });
                }
            });
        }
        found.mentions.sort_by_key(|mention| (mention.scope, mention.word));
        found.globals.sort_unstable();
        found
    }

    /// In source order.
    pub(crate) fn of(&self, scope: Option<DefinitionId>, word: WordId) -> &[Mention] {
        let first = self.mentions.partition_point(|it| (it.scope, it.word) < (scope, word));
        let later = &self.mentions[first..];
        &later[..later.partition_point(|it| (it.scope, it.word) == (scope, word))]
    }

    /// Grouped by word.
    pub(crate) fn in_scope(&self, scope: Option<DefinitionId>) -> &[Mention] {
        let later = &self.mentions[self.mentions.partition_point(|it| it.scope < scope)..];
        &later[..later.partition_point(|it| it.scope == scope)]
    }

    pub(crate) fn all(&self) -> &[Mention] {
        &self.mentions
    }

    pub(crate) fn is_declared_global(&self, word: WordId) -> bool {
        self.globals.binary_search(&word).is_ok()
    }
}

impl Source {
    /// The mentions of a name in a class or, with none, in the module.
    pub(crate) fn mentions(&self, scope: Option<DefinitionId>, name: &[u8]) -> &[Mention] {
        self.find_word(name).map_or(&[], |word| self.bindings().of(scope, word))
    }

    /// Whether a statement in some function starts by reaching into the name, as `name.x = 1` does.
    pub(crate) fn may_be_changed_by_a_function(&self, word: WordId) -> bool {
        let lexemes = self.lexemes();
        lexemes.occurrences(word).any(|at| {
            if !matches!(lexemes.tag(at + 1), Tag::Dot | Tag::Bracket) {
                return false;
            }
            let line = lexemes.line_of(at);
            let scope = self.outline().scope_of(line).map(|scope| self.outline().get(scope));
            lexemes.of_line(line).start == at && scope.is_some_and(|scope| !scope.is_class)
        })
    }

    /// False if a line surely binds no name, which is quick to tell.
    pub(crate) fn may_bind(&self, line: usize) -> bool {
        use Tag::*;
        let binding = [Assign, Update, Walrus, Colon, Def, Class, Import, Del, For, Lambda, As];
        self.lexemes().tags_of_line(line).has_any(Tags::of(&binding))
    }

    /// Calls `visit` with the lexeme of each name that a line binds or may change.
    pub(crate) fn each_usage(&self, line: usize, mut visit: impl FnMut(usize, Usage)) {
        let (lexemes, outline) = (self.lexemes(), self.outline());
        let mut rest = lexemes.of_line(line);
        let first = lexemes.tag(rest.start);
        if let Some(id) = outline.headed_by(line) {
            if first != Tag::At {
                let name = outline.get(id).name;
                visit(name, Usage::Defines(id));
                if !outline.get(id).is_class {
                    self.visit_parameters(name + 1..rest.end, &mut visit);
                }
            }
            return;
        }
        let is_case = first == Tag::Name && self.lexeme_text(rest.start) == b"case";
        if first.starts_header() || is_case && outline.end_of_block(line) > line + 1 {
            let header = rest.start..self.header_colon(rest.clone()).unwrap_or(rest.end);
            let usage = if is_case { Usage::Rebinds } else { Usage::Touches };
            self.visit_expression(header.clone(), Some(usage), &mut visit);
            rest.start = header.end + 1;
        }
        if !rest.is_empty() && !lexemes.tags_of_line(line).has_any(Tags::of(&[Tag::Semicolon])) {
            return self.visit_statement(rest, &mut visit);
        }
        for statement in self.split(rest, Tag::Semicolon) {
            self.visit_statement(statement, &mut visit);
        }
    }

    /// Visits the names that the rest of a function's header binds, and any body on that line.
    fn visit_parameters(&self, header: Range<usize>, visit: &mut impl FnMut(usize, Usage)) {
        let lexemes = self.lexemes();
        let open =
            lexemes.outermost(header.clone()).find(|&at| lexemes.tag(at) == Tag::Parenthesis);
        let (Some(open), Some(colon)) = (open, self.header_colon(header.clone())) else {
            return self.visit_names(header, Usage::BindsInside, visit);
        };
        for parameter in self.split(open + 1..lexemes.after(open) - 1, Tag::Comma) {
            let is_starred = matches!(lexemes.tag(parameter.start), Tag::Star | Tag::DoubleStar);
            let name = parameter.start + usize::from(is_starred);
            self.visit_names(name..parameter.end.min(name + 1), Usage::BindsInside, visit);
            self.visit_expression(name..parameter.end, None, visit);
        }
        for statement in self.split(colon + 1..header.end, Tag::Semicolon) {
            self.visit_statement(statement, &mut |at, usage: Usage| {
                if usage != Usage::Touches {
                    visit(at, Usage::BindsInside);
                }
            });
        }
    }

    fn visit_statement(&self, statement: Range<usize>, visit: &mut impl FnMut(usize, Usage)) {
        let lexemes = self.lexemes();
        if let Some(keyword) =
            lexemes.outermost(statement.clone()).find(|&at| lexemes.tag(at) == Tag::Import)
        {
            for at in keyword + 1..statement.end {
                if lexemes.tag(at) != Tag::Name || lexemes.tag_before(at) == Tag::Dot {
                    continue;
                }
                // `import a.b` binds `a`, but `import a.b as c` doesn't.
                let mut after_path = at + 1;
                while after_path + 1 < statement.end && lexemes.tag(after_path) == Tag::Dot {
                    after_path += 2;
                }
                if lexemes.tag(after_path) != Tag::As {
                    visit(at, Usage::Imports);
                }
            }
            return;
        }
        if lexemes.tag(statement.start) == Tag::Del {
            return self.visit_targets(statement, visit);
        }
        let outermost = lexemes.outermost(statement.clone());
        let signs = outermost.take_while(|&at| lexemes.tag(at) != Tag::Lambda);
        let signs: smallvec::SmallVec<[usize; 2]> =
            signs.filter(|&at| matches!(lexemes.tag(at), Tag::Assign | Tag::Update)).collect();
        let Some(&last_sign) = signs.last() else {
            return self.visit_expression(statement, Some(Usage::Touches), visit);
        };
        let mut start = statement.start;
        for sign in signs {
            let is_one_name = lexemes.tag(start) == Tag::Name
                && (start + 1 == sign || lexemes.tag(start + 1) == Tag::Colon);
            if is_one_name && lexemes.tag(sign) == Tag::Assign {
                visit(
                    start,
                    Usage::Assigns { value: (last_sign as u32 + 1, statement.end as u32) },
                );
            } else {
                self.visit_targets(start..sign, visit);
            }
            start = sign + 1;
        }
        self.visit_expression(start..statement.end, None, visit);
    }

    fn visit_targets(&self, targets: Range<usize>, visit: &mut impl FnMut(usize, Usage)) {
        let lexemes = self.lexemes();
        let mut end_of_subscript = 0;
        for at in targets.clone() {
            let is_trailer = at > targets.start && lexemes.tag_before(at).ends_operand();
            if lexemes.tag(at).is_opener() && is_trailer {
                end_of_subscript = end_of_subscript.max(lexemes.after(at));
            }
            if lexemes.tag(at) != Tag::Name || lexemes.tag_before(at) == Tag::Dot {
                continue;
            }
            let next = if at + 1 < targets.end { lexemes.tag(at + 1) } else { Tag::End };
            let is_read = at < end_of_subscript || next == Tag::Dot || next.is_opener();
            visit(at, if is_read { Usage::Touches } else { Usage::Rebinds });
        }
    }

    /// Visits the names that an expression or header binds, and the others as `otherwise`.
    fn visit_expression(
        &self,
        range: Range<usize>,
        otherwise: Option<Usage>,
        visit: &mut impl FnMut(usize, Usage),
    ) {
        let lexemes = self.lexemes();
        let mut at = range.start;
        while at < range.end {
            let up_to =
                |tag| (at..range.end).find(|&it| lexemes.tag(it) == tag).unwrap_or(range.end);
            let bound_until = match lexemes.tag(at) {
                Tag::For => up_to(Tag::In),
                Tag::Lambda => up_to(Tag::Colon),
                Tag::As if at + 1 < range.end => lexemes.after(at + 1),
                Tag::Name if lexemes.tag(at + 1) == Tag::Walrus => at + 1,
                tag => {
                    if tag == Tag::Name
                        && lexemes.tag_before(at) != Tag::Dot
                        && let Some(usage) = otherwise
                    {
                        visit(at, usage);
                    }
                    at += 1;
                    continue;
                }
            };
            let starts_statement = (range.start..at).all(|it| lexemes.tag(it) == Tag::Async);
            let usage = match lexemes.tag(at) {
                Tag::Lambda => Usage::BindsInside,
                Tag::For if !starts_statement => Usage::BindsInside,
                _ => Usage::Rebinds,
            };
            self.visit_names(at..bound_until, usage, visit);
            at = bound_until;
        }
    }

    fn visit_names(&self, range: Range<usize>, usage: Usage, visit: &mut impl FnMut(usize, Usage)) {
        let lexemes = self.lexemes();
        for at in range {
            if lexemes.tag(at) == Tag::Name && lexemes.tag_before(at) != Tag::Dot {
                visit(at, usage);
            }
        }
    }

    /// The colon that ends a block's header.
    pub(crate) fn header_colon(&self, line: Range<usize>) -> Option<usize> {
        self.separators(line, Tag::Colon).next()
    }

    /// The parts between outermost separators. A trailing separator adds no part.
    pub(crate) fn split(
        &self,
        range: Range<usize>,
        separator: Tag,
    ) -> impl Iterator<Item = Range<usize>> {
        let (mut start, end) = (range.start, range.end);
        let mut separators = self.separators(range, separator);
        std::iter::from_fn(move || {
            while start < end {
                let part = start..separators.next().unwrap_or(end);
                start = part.end + 1;
                if !part.is_empty() {
                    return Some(part);
                }
            }
            None
        })
    }

    /// The outermost lexemes with a tag, other than those in a lambda's parameters.
    pub(crate) fn separators(
        &self,
        range: Range<usize>,
        wanted: Tag,
    ) -> impl Iterator<Item = usize> {
        let lexemes = self.lexemes();
        let mut open_lambdas = 0;
        lexemes.outermost(range).filter(move |&at| {
            let is_separator = open_lambdas == 0 && lexemes.tag(at) == wanted;
            match lexemes.tag(at) {
                Tag::Lambda => open_lambdas += 1,
                Tag::Colon if open_lambdas > 0 => open_lambdas -= 1,
                _ => {}
            }
            is_separator
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bound(line: &str) -> String {
        let source = Source::of(line);
        let mut names = Vec::new();
        source.each_usage(0, |at, usage| {
            if usage.binds() {
                names.push(String::from_utf8_lossy(source.lexeme_text(at)));
            }
        });
        names.join(" ")
    }

    #[test]
    fn every_way_to_bind_a_name() {
        for (line, names) in [
            ("a = b = c", "a b"),
            ("a: int = lambda x=1: x", "a"),
            ("a, (b, *c), d.e, f[g] = h", "a b c"),
            ("a += b == c", "a"),
            ("for a, b in (c for c in d): e = 1; del f, g.h", "a b e f"),
            ("with a as b, c as (d, e): pass", "b d e"),
            ("if (a := f(b=1)): from x import (c, d as e)", "a c e"),
            ("import a.b", "a"),
            ("import a.b.c as d, e.f, g as h", "d e h"),
            ("async def a(b): c = 1", "a"),
        ] {
            assert_eq!(bound(line), names, "{line}");
        }
    }
}
