//! Decides, without parsing, which rules each piece of a file could matter to.

mod carry;
mod helpers;

use std::borrow::Cow;
use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, Input, MatchKind};
use bstr::ByteSlice;
use fixedbitset::FixedBitSet;
use regex::bytes::Regex;
use rustc_hash::FxHashMap;
use testvet_python::{Context, Module, NamePattern, is_word_byte, words};
use thread_local::ThreadLocal;

pub(crate) use self::helpers::Helpers;
use crate::rule::Rule;
use crate::rule::trigger::Clue;

/// The clues found in each piece that has any.
type Found = BTreeMap<usize, FixedBitSet>;

/// For each other name that a watched name goes by, the name itself.
type Aliases = FxHashMap<Vec<u8>, Vec<u8>>;

pub(crate) struct Triggers {
    searcher: AhoCorasick,
    /// Each distinct word, with the clues that it satisfies.
    words: Vec<(Vec<u8>, FixedBitSet)>,
    lines: Vec<LineClue>,
    /// Threads that share a regex contend for its scratch space on every line.
    own_lines: ThreadLocal<Vec<LineClue>>,
    /// The clues of rules that follow calls. They pass from a helper to its users.
    carried: FixedBitSet,
    /// For each rule, its alternatives, each a set of clues that must all be found.
    rules: Vec<Vec<FixedBitSet>>,
    /// The names that rules which don't follow calls look for. Their aliases are searched for as if spelt out.
    watched: Vec<NamePattern>,
}

#[derive(Clone)]
struct LineClue {
    clue: usize,
    line: Regex,
    under: Option<Regex>,
}

fn note(found: &mut Found, piece: usize, clues: impl IntoIterator<Item = usize>) {
    clues.into_iter().for_each(|clue| found.entry(piece).or_default().grow_and_insert(clue));
}

impl Triggers {
    pub(crate) fn new(rules: &[Rule]) -> Self {
        let mut words = BTreeMap::<Vec<u8>, FixedBitSet>::new();
        let (mut lines, mut carried, mut count) = (Vec::new(), FixedBitSet::new(), 0);
        let mut number = |clue: &Clue, is_carried: bool| {
            match clue.clone() {
                Clue::AnyWord(any) => any
                    .into_iter()
                    .for_each(|word| words.entry(word).or_default().grow_and_insert(count)),
                Clue::Line { line, under } => lines.push(LineClue { clue: count, line, under }),
            }
            carried.extend(is_carried.then_some(count));
            count += 1;
            count - 1
        };
        let alternatives = |rule: &Rule| {
            rule.triggers
                .iter()
                .map(|all| all.iter().map(|clue| number(clue, rule.follows_calls)).collect())
                .collect()
        };
        let numbered = rules.iter().map(alternatives).collect();
        let searcher =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(words.keys());
        Self {
            searcher: searcher.expect("rule files are too small to overflow the automaton"),
            words: words.into_iter().collect(),
            lines,
            own_lines: ThreadLocal::new(),
            carried,
            rules: numbered,
            watched: rules
                .iter()
                .filter(|rule| !rule.follows_calls)
                .flat_map(|rule| rule.queries.names.clone())
                .collect(),
        }
    }

    /// For each piece of the checked file that triggers any rule, those rules.
    pub(crate) fn rules_by_piece(
        &self,
        context: Context,
        helpers: &Helpers,
    ) -> BTreeMap<usize, FixedBitSet> {
        let module = context.checked;
        let (inherited, aliases) = helpers.inherited_by(self, context);
        let mut found = self.find(module, &self.aliases(module, aliases));
        if found.values().any(|clues| !clues.is_disjoint(&self.carried))
            || inherited.concerns(module)
        {
            self.carry(context, &[module], std::slice::from_mut(&mut found), &inherited);
        }
        let rules_for = |clues: &FixedBitSet| -> FixedBitSet {
            (0..self.rules.len())
                .filter(|&rule| self.rules[rule].iter().any(|needed| needed.is_subset(clues)))
                .collect()
        };
        let always = rules_for(&FixedBitSet::new());
        let mut by_piece: BTreeMap<_, _> = (0..module.pieces().len())
            .filter(|_| !always.is_clear())
            .map(|piece| (piece, always.clone()))
            .collect();
        by_piece.extend(
            found
                .iter()
                .map(|(&piece, clues)| (piece, rules_for(clues)))
                .filter(|(_, rules)| !rules.is_clear()),
        );
        by_piece
    }

    /// Calls `visit` with the offset and the clues of each whole word in the text.
    fn each_word(&self, text: &[u8], mut visit: impl FnMut(usize, &FixedBitSet)) {
        let mut from = 0;
        while let Some(found) = self.searcher.find(Input::new(text).range(from..)) {
            let start = found.start();
            from = start + 1;
            // A letter just before may end an escape, as in "\n__word".
            if matches!(text[..=start], [.., before, first] if is_word_byte(before) && is_word_byte(first))
                && !text[..start - 1].ends_with(b"\\")
            {
                continue;
            }
            // The longest word hides those that it starts with.
            for (word, clues) in self.words[..=found.pattern().as_usize()]
                .iter()
                .rev()
                .take_while(|(word, _)| word[0] == text[start])
            {
                let goes_on = matches!(text.get(start + word.len() - 1..), Some([last, next, ..]) if is_word_byte(*last) && is_word_byte(*next));
                if text[start..].starts_with(word) && !goes_on {
                    visit(start, clues);
                }
            }
        }
    }

    /// The clues in each piece's own text.
    fn find(&self, module: &Module, aliases: &Aliases) -> Found {
        let mut found = Found::new();
        let lines = module.logical_lines();
        let line_with = |offset| {
            module.logical_line_at(offset).filter(|&line| lines[line].range().contains(&offset))
        };
        self.each_word(module.text(), |offset, clues| {
            line_with(offset)
                .into_iter()
                .for_each(|line| note(&mut found, module.piece_of_line(line), clues.ones()));
        });
        let uses = aliases.keys().flat_map(|alias| module.text().find_iter(alias));
        let aliased: FixedBitSet = uses.filter_map(line_with).collect();
        if self.lines.is_empty() && aliased.is_clear() {
            return found;
        }
        // For each clue, the depth of the header that the current line is under.
        let mut headers = vec![None; self.lines.len()];
        let clues = self.own_lines.get_or(|| self.lines.clone());
        for (index, line) in lines.iter().enumerate() {
            let flat = module.flattened(line);
            let later = module.later_statements(line);
            let mut texts: Vec<Cow<[u8]>> =
                later.into_iter().map(|statement| Cow::Borrowed(&flat[statement])).collect();
            if aliased.contains(index) {
                texts.extend(
                    [&*flat]
                        .into_iter()
                        .chain(texts.iter().map(|text| &**text))
                        .map(|text| Cow::Owned(spell_out(text, aliases)))
                        .collect::<Vec<_>>(),
                );
                texts.iter().for_each(|text| {
                    self.each_word(text, |_, clues| {
                        note(&mut found, module.piece_of_line(index), clues.ones())
                    })
                });
            }
            let matches = |regex: &Regex| {
                regex.is_match(&flat) || texts.iter().any(|text| regex.is_match(text))
            };
            let is_header = flat.ends_with(b":") || !texts.is_empty();
            for (clue, header) in clues.iter().zip(&mut headers) {
                if let Some(under) = &clue.under {
                    *header = header
                        .filter(|&depth| depth < line.depth)
                        .or_else(|| (is_header && matches(under)).then_some(line.depth));
                }
                if (clue.under.is_none() || header.is_some()) && matches(&clue.line) {
                    note(&mut found, module.piece_of_line(index), [clue.clue]);
                }
            }
        }
        found
    }

    /// Adds the aliases that a module makes, with `import a as b` or `b = a`, of a watched name or of another alias.
    fn aliases(&self, module: &Module, mut aliases: Aliases) -> Aliases {
        if self.watched.is_empty() {
            return aliases;
        }
        let imported = module.imports().filter_map(|import| {
            Some((import.alias?, import.member.or(import.module.last().copied())?))
        });
        let assigned =
            module.logical_lines().iter().filter_map(|line| renaming(&module.text()[line.range()]));
        for (alias, name) in imported.chain(assigned).filter(|(alias, name)| alias != name) {
            let is_watched = || self.watched.iter().any(|pattern| pattern.is_spelled(name));
            let name = aliases.get(name).cloned().or_else(|| is_watched().then(|| name.to_vec()));
            aliases.extend(name.map(|name| (alias.to_vec(), name)));
        }
        aliases
    }
}

/// For `b = x.y.a`, `b` and `a`.
fn renaming(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let path = line.iter().rev().take_while(|&&byte| is_word_byte(byte) || byte == b'.').count();
    let (before, path) = line.split_at(line.len() - path);
    let target = before.trim_ascii_end().strip_suffix(b"=")?.trim_ascii_end();
    let name = words(path).last().filter(|_| !path[0].is_ascii_digit())?;
    (!target.is_empty() && target.iter().all(|&byte| is_word_byte(byte))).then_some((target, name))
}

fn spell_out(text: &[u8], aliases: &Aliases) -> Vec<u8> {
    let runs = text.chunk_by(|&a, &b| is_word_byte(a) == is_word_byte(b));
    runs.flat_map(|run| aliases.get(run).map_or(run, Vec::as_slice)).copied().collect()
}
