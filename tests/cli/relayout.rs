//! Writes the same Python program in other ways, as a seed decides.

/// A logical line.
struct Statement {
    depth: usize,
    /// Each with how many brackets are open before it. A string with its prefix is one token.
    tokens: Vec<(String, usize)>,
    comment: String,
}

impl Statement {
    fn first(&self) -> &str {
        self.tokens.first().map_or("", |(token, _)| token)
    }

    fn is_header(&self) -> bool {
        self.tokens.last().is_some_and(|(token, _)| token == ":")
    }

    /// Puts brackets around the whole value of an `assert`, a `return` or an assignment, as a
    /// formatter does on a long line.
    fn bracket_value(&mut self) {
        let is_outer = |it: &(String, usize), words: &[&str]| it.1 == 0 && words.contains(&&*it.0);
        let assigns =
            |it: &[(String, usize)]| it[0].0 == " " && is_outer(&it[1], &["="]) && it[2].0 == " ";
        let lead = match self.first() {
            "assert" | "return" => Some(0),
            _ => self.tokens.windows(3).rposition(assigns).map(|it| it + 1),
        };
        let Some(start) = lead.map(|it| it + 2).filter(|&it| it < self.tokens.len()) else {
            return;
        };
        if self.is_simple() && !self.tokens[start..].iter().any(|it| is_outer(it, &[",", ";"])) {
            self.tokens[start..].iter_mut().for_each(|it| it.1 += 1);
            self.tokens.insert(start, ("(".into(), 0));
            self.tokens.push((")".into(), 1));
        }
    }

    fn is_simple(&self) -> bool {
        let has_colon = self.tokens.iter().any(|(token, open)| token == ":" && *open == 0);
        !has_colon && !matches!(self.first(), "" | "@")
    }
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The length of the token that some code starts with.
fn token_length(code: &str) -> usize {
    let word = code.find(|it| !is_word(it)).unwrap_or(code.len());
    let is_prefix = word <= 2 && code[..word].chars().all(|it| "rbfuRBFU".contains(it));
    let quotes = ["'''", "\"\"\"", "'", "\""];
    match quotes.iter().find(|&&quote| is_prefix && code[word..].starts_with(quote)) {
        Some(quote) => {
            let mut end = word + quote.len();
            while end < code.len() && !code.as_bytes()[end..].starts_with(quote.as_bytes()) {
                end += if code.as_bytes()[end] == b'\\' { 2 } else { 1 };
            }
            (end + quote.len()).min(code.len())
        }
        None if code.starts_with('#') => code.find('\n').unwrap_or(code.len()),
        None if word > 0 => word,
        None => code.chars().next().unwrap().len_utf8(),
    }
}

fn statements(code: &str) -> Vec<Statement> {
    let (mut all, mut rest) = (Vec::new(), code);
    while !rest.is_empty() {
        let depth = (rest.len() - rest.trim_start_matches(' ').len()) / 4;
        rest = rest.trim_start_matches(' ');
        let mut statement = Statement { depth, tokens: Vec::new(), comment: String::new() };
        let mut open = 0usize;
        while !rest.is_empty() {
            let token;
            (token, rest) = rest.split_at(token_length(rest));
            match token {
                "\n" if open == 0 => break,
                "\\" => rest = rest.trim_start(),
                _ if token.starts_with("# expect:") => {}
                _ if token.starts_with('#') => statement.comment = token.to_owned(),
                _ => statement.tokens.push((token.to_owned(), open)),
            }
            open += usize::from(matches!(token, "(" | "[" | "{"));
            open = open.saturating_sub(usize::from(matches!(token, ")" | "]" | "}")));
        }
        while statement.tokens.pop_if(|(token, _)| token == " ").is_some() {}
        all.push(statement);
    }
    all
}

/// The same program, with an alias for each lone name that it imports from Python's own library or pytest.
pub(crate) fn with_aliases(code: &str) -> String {
    let libraries = "asyncio atexit contextlib dataclasses functools os pathlib pytest re sys \
        threading typing unittest unittest.mock urllib.parse warnings";
    let mut all = statements(code);
    for index in 0..all.len() {
        let line = String::from_iter(all[index].tokens.iter().map(|it| it.0.as_str()));
        let (module, names) = match line.strip_prefix("from ") {
            Some(rest) => rest.split_once(" import ").unwrap_or_default(),
            None => line.strip_prefix("import ").map(|it| (it, it)).unwrap_or_default(),
        };
        if all[index].depth == 0 && libraries.split(' ').any(|it| it == module) {
            for name in names.split(", ").filter(|it| it.chars().all(is_word)) {
                give_alias(&mut all, index, name);
            }
        }
    }
    let line = |it: &Statement| {
        let code = String::from_iter(it.tokens.iter().map(|it| it.0.as_str()));
        format!("{}{code}{}\n", "    ".repeat(it.depth), it.comment)
    };
    all.iter().map(line).collect()
}

/// Does nothing if another import has the name too, or an f-string does.
fn give_alias(all: &mut [Statement], import: usize, name: &str) {
    let has = |it: &Statement, test: &dyn Fn(&str) -> bool| it.tokens.iter().any(|it| test(&it.0));
    let is_import = |it: &&Statement| matches!(it.first(), "import" | "from");
    if all.iter().filter(is_import).filter(|it| has(it, &|token| token == name)).count() > 1
        || all
            .iter()
            .any(|it| has(it, &|token| token != name && token.contains(&format!("{{{name}"))))
    {
        return;
    }
    let alias = format!("alias{import}_{}", name.bytes().map(usize::from).sum::<usize>());
    for (index, Statement { tokens, .. }) in all.iter_mut().enumerate() {
        for at in (0..tokens.len()).rev() {
            let is_attribute = at > 0 && tokens[at - 1].0 == ".";
            let is_keyword = tokens.get(at + 1).is_some_and(|it| it.0 == "=");
            if tokens[at].0 == name && !is_attribute && !is_keyword {
                tokens[at].0 =
                    if index == import { format!("{name} as {alias}") } else { alias.clone() };
            }
        }
    }
}

/// A stream of choices.
pub(crate) struct Dice(pub(crate) u64);

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        choices[(self.0 >> 33) as usize % choices.len()]
    }

    fn says_yes(&mut self) -> bool {
        self.pick(&[true, false, false])
    }

    fn spell(&mut self, statement: &Statement, is_wrapped: bool) -> String {
        let mut text = String::new();
        for (index, (token, open)) in statement.tokens.iter().enumerate() {
            let next = statement.tokens.get(index + 1).map_or("", |(next, _)| next);
            // Nobody parts a definition's or a module's name from the words around it.
            let is_name = match statement.first() {
                "def" | "class" | "async" | "import" => index < 4,
                "from" => statement.tokens[index..].iter().any(|(word, _)| word == "import"),
                _ => false,
            };
            text += match token.as_str() {
                " " if is_name => " ",
                " " if next.starts_with(['(', '[', '{']) && self.says_yes() => "",
                " " if is_wrapped && *open == 0 && next != " " && self.says_yes() => " \\\n ",
                " " if is_wrapped && *open > 0 && self.says_yes() => "\n",
                other => other,
            };
            let may_break = matches!(token.as_str(), "(" | "[" | "{") || token == "," && *open > 0;
            if is_wrapped && may_break && next != ")" {
                text += self.pick(&["", "\n", "\n      ", "  # note ) ' \"\n  "]);
            }
        }
        text
    }

    pub(crate) fn lay_out(&mut self, code: &str) -> String {
        let indent = self.pick(&["    ", " ", "\t", "        "]);
        let is_wrapped = self.pick(&[true, false]);
        let mut text = String::from(self.pick(&[
            "",
            "#!/usr/bin/env python\n# coding: utf-8\n# About the first statement.\n",
            "('''Doc.''')\nfrom __future__ import annotations\n",
            "r'Doc' \\\n  'string.'; from __future__ import (\n  annotations)\n",
        ]));
        let mut all = statements(code);
        all.iter_mut().filter(|_| is_wrapped && self.says_yes()).for_each(Statement::bracket_value);
        let mut is_joined = false;
        for (index, statement) in all.iter().enumerate() {
            if !is_joined {
                text += self.pick(&["", "", "\n", "# note\n", "\x0c\n", "          # note\n"]);
                text += &indent.repeat(statement.depth);
            }
            text += &self.spell(statement, is_wrapped);
            let next = all.get(index + 1).filter(|it| it.is_simple());
            let after_next = all.iter().skip(index + 2).find(|it| !it.tokens.is_empty());
            let joint = match next {
                Some(next) if statement.is_simple() && next.depth == statement.depth => "; ",
                Some(next)
                    if statement.is_header()
                        && after_next.is_none_or(|it| it.depth < next.depth) =>
                {
                    " "
                }
                _ => "",
            };
            is_joined = !joint.is_empty() && statement.comment.is_empty() && self.says_yes();
            text += &if is_joined { joint.to_owned() } else { format!("{}\n", statement.comment) };
        }
        if self.says_yes() {
            text.truncate(text.trim_end().len());
        }
        self.pick(&["", "\u{feff}"]).to_owned() + &text.replace('\n', self.pick(&["\n", "\r\n"]))
    }
}

#[test]
fn an_alias_replaces_each_use_of_its_name() {
    let code = with_aliases("import re\nimport shop\nre.sub(shop.re, re=re)\n");
    assert_eq!(
        code,
        "import re as alias0_215\nimport shop\nalias0_215.sub(shop.re, re=alias0_215)\n"
    );
}
