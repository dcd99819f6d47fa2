//! A statement's kind shows in its first word, and its extent in the indentation.

use std::ops::Range;

use smallvec::smallvec;

use super::{Children, Skim};
use crate::source::tag::Tag;
use crate::syntax::{Field, Kind, Module};

impl<'a> Skim<'a> {
    /// Any node on a logical line.
    pub fn of_line(module: &'a Module, line: usize) -> Self {
        Self::anywhere_in(module, module.source.lexemes().of_line(line), line)
    }

    /// Whether [`Self::each_statement_part`] finds every node of this kind.
    pub fn is_statement_part(kind: Kind) -> bool {
        use Kind::*;
        matches!(kind, AssertStatement | ExpressionStatement | ReturnStatement | RaiseStatement)
            || matches!(kind, DeleteStatement | BreakStatement | ContinueStatement | Decorator)
            || matches!(kind, Assignment | AugmentedAssignment | WithItem)
            || Self::has_block(kind)
    }

    /// Whether [`Self::enclosing`] finds every node of this kind.
    pub fn has_block(kind: Kind) -> bool {
        use Kind::*;
        matches!(kind, IfStatement | ForStatement | WhileStatement | TryStatement | WithStatement)
            || matches!(kind, ElifClause | ElseClause | ExceptClause | FinallyClause)
            || matches!(kind, FunctionDefinition | ClassDefinition | DecoratedDefinition)
    }

    /// Visits the statements, clauses, `with` items and assignments that start on a line.
    pub fn each_statement_part(module: &'a Module, line: usize, mut visit: impl FnMut(Self)) {
        let whole = Self::of_line(module, line);
        let first = whole.tag(whole.first as usize);
        if !whole.is_readable() {
            return visit(whole);
        }
        let mut rest = whole.lexemes();
        if first == Tag::At {
            if line == 0 || whole.first_tag(line - 1) != Tag::At {
                visit(whole.statement_at(line));
            }
            return visit(whole.part(Kind::Decorator, rest));
        }
        if first.starts_header() {
            let header = whole.headed_at(line);
            visit(header);
            if header.is(Kind::WithStatement) {
                for item in header.children().map_or(smallvec![whole], |it| it[0].with_items()) {
                    visit(item);
                }
            }
            rest.start = module.source.header_colon(rest.clone()).map_or(rest.end, |it| it + 1);
        }
        whole.each_part(rest, Tag::Semicolon, |range| {
            let statement = whole.simple_statement(range.clone());
            visit(statement);
            if statement.is(Kind::ExpressionStatement) {
                let mut next = whole.assignment(range);
                while let Some(assignment) = next {
                    visit(assignment);
                    next = assignment.inner_assignment();
                }
            }
        });
    }

    /// The `b = c` in `a = b = c`.
    fn inner_assignment(self) -> Option<Self> {
        let end = self.end as usize;
        let mut sign = self.first_sign(self.lexemes())?;
        if self.tag(sign) == Tag::Colon {
            sign = self.first_sign(sign + 1..end)?;
        }
        self.assignment(sign + 1..end)
    }

    /// The compound statements and clauses that its line is part of.
    pub fn enclosing(self) -> Vec<Self> {
        let outline = self.module.source.outline();
        let own = outline.headed_by(self.line()).map_or(self.line(), |id| outline.get(id).header);
        let mut found = Vec::new();
        for mut line in std::iter::successors(Some(own), |&line| outline.header_above(line)) {
            if !self.first_tag(line).starts_header() {
                continue;
            }
            found.push(self.headed_at(line));
            if let Some(definition) = outline.headed_by(line) {
                found.push(self.statement_at(outline.get(definition).lines.start));
            } else if self.first_tag(line).starts_clause() {
                let depth = |line: usize| self.module.source.lines[line].depth;
                let own_depth = depth(line);
                while line > 0 && (depth(line) > own_depth || self.first_tag(line).starts_clause())
                {
                    line -= 1;
                }
                found.push(self.headed_at(line));
            }
        }
        found
    }

    fn first_tag(self, line: usize) -> Tag {
        self.tag(self.all().of_line(line).start)
    }

    fn is_readable(self) -> bool {
        let source = &self.module.source;
        let starts_with = |line: usize, word: &[u8]| {
            crate::source::first_word(&source.text[source.lines[line].range()]) == word
        };
        let line = self.line();
        if !self.line_may_have(&[Tag::Colon])
            || !matches!(source.text[source.lines[line].range().start], b'm' | b'c')
        {
            return self.all().is_balanced(line);
        }
        let is_match =
            starts_with(line, b"match") && self.tag(self.all().of_line(line).end - 1) == Tag::Colon;
        let is_case = starts_with(line, b"case")
            && source.outline().header_above(line).is_some_and(|it| starts_with(it, b"match"));
        self.all().is_balanced(line) && !is_match && !is_case
    }

    fn over_lines(self, kind: Option<Kind>, lines: Range<usize>) -> Self {
        Self {
            kind,
            ..Self::anywhere_in(self.module, self.all().of_lines(lines.clone()), lines.start)
        }
    }

    /// The header lines of the clauses that follow the one at `line`.
    fn later_clauses(self, line: usize) -> impl Iterator<Item = usize> {
        let (lines, outline) = (&self.module.source.lines, self.module.source.outline());
        let next = move |&previous: &usize| {
            let next = outline.end_of_block(previous);
            let goes_on = lines.get(next)?.depth == lines[line].depth;
            if goes_on && self.first_tag(next).starts_clause() { Some(next) } else { None }
        };
        std::iter::successors(next(&line), next)
    }

    /// The statement or clause that a header starts, without any decorators.
    pub(crate) fn headed_at(self, line: usize) -> Self {
        let start = self.all().of_line(line).start;
        let keyword = self.tag(start + usize::from(self.tag(start) == Tag::Async));
        let kind = match keyword {
            _ if !self.all().is_balanced(line) => None,
            Tag::If => Some(Kind::IfStatement),
            Tag::For => Some(Kind::ForStatement),
            Tag::While => Some(Kind::WhileStatement),
            Tag::Try => Some(Kind::TryStatement),
            Tag::With => Some(Kind::WithStatement),
            Tag::Def => Some(Kind::FunctionDefinition),
            Tag::Class => Some(Kind::ClassDefinition),
            Tag::Elif => Some(Kind::ElifClause),
            Tag::Else => Some(Kind::ElseClause),
            Tag::Except => Some(Kind::ExceptClause),
            Tag::Finally => Some(Kind::FinallyClause),
            _ => None,
        };
        let last = if keyword.starts_clause() { None } else { self.later_clauses(line).last() };
        self.over_lines(kind, line..self.module.source.outline().end_of_block(last.unwrap_or(line)))
    }

    /// The compound or decorated statement that starts at a line.
    pub(crate) fn statement_at(self, line: usize) -> Self {
        let outline = self.module.source.outline();
        match outline.headed_by(line).map(|id| outline.get(id)) {
            Some(extent) if extent.header > line => {
                self.over_lines(Some(Kind::DecoratedDefinition), extent.lines.clone())
            }
            _ => self.headed_at(line),
        }
    }

    fn simple_statement(self, range: Range<usize>) -> Self {
        let kind = match (self.tag(range.start), self.tag(range.start + 1)) {
            (Tag::Assert, _) => Kind::AssertStatement,
            (Tag::Return, _) => Kind::ReturnStatement,
            (Tag::Raise, _) => Kind::RaiseStatement,
            (Tag::Del, _) => Kind::DeleteStatement,
            (Tag::Break, _) => Kind::BreakStatement,
            (Tag::Continue, _) => Kind::ContinueStatement,
            (Tag::Pass, _) => Kind::Other,
            (Tag::Global, _) => Kind::GlobalStatement,
            (Tag::Nonlocal, _) => Kind::NonlocalStatement,
            (Tag::Import, _) => Kind::ImportStatement,
            (Tag::From, _)
                if self.module.source.lexeme_text(range.end.min(range.start + 2) - 1)
                    == b"__future__" =>
            {
                Kind::Other
            }
            (Tag::From, _) => Kind::ImportFromStatement,
            // `type X = ...` and `lazy import x`.
            (Tag::Name, Tag::Name | Tag::Import | Tag::From) if range.len() > 1 => {
                return self.unread(range);
            }
            _ => Kind::ExpressionStatement,
        };
        self.part(kind, range)
    }

    /// Where an assignment's target ends.
    fn first_sign(self, range: Range<usize>) -> Option<usize> {
        if !self.line_may_have(&[Tag::Assign, Tag::Update, Tag::Colon]) {
            return None;
        }
        let before_lambda = self.all().outermost(range);
        let mut before_lambda = before_lambda.take_while(|&at| self.tag(at) != Tag::Lambda);
        before_lambda.find(|&at| matches!(self.tag(at), Tag::Assign | Tag::Update | Tag::Colon))
    }

    fn assignment(self, range: Range<usize>) -> Option<Self> {
        let is_update = self.tag(self.first_sign(range.clone())?) == Tag::Update;
        Some(self.part(if is_update { Kind::AugmentedAssignment } else { Kind::Assignment }, range))
    }

    /// What an assignment's left side assigns to, one level deep. Mere names may be left out.
    pub fn targets(self) -> Children<'a> {
        let Range { start, end } = self.lexemes();
        let is_bracketed = self.tag(start).is_opener() && self.all().after(start) == end;
        let has_parts = |at| {
            self.tag(at) == Tag::Dot
                || at > start
                    && self.tag(at).is_opener()
                    && self.all().tag_before(at).ends_operand()
        };
        match self.kind {
            Some(_) => smallvec![self],
            None if !(start..end).any(has_parts) => smallvec![],
            None => self.items(if is_bracketed { start + 1..end - 1 } else { start..end }),
        }
    }

    /// The block under the header on this node's line, and the header's lexemes after its keyword.
    fn block(self) -> Option<(Self, Range<usize>)> {
        let own = self.all().of_line(self.line());
        let colon = self.module.source.header_colon(own.clone())?;
        let header = own.start + 1 + usize::from(self.tag(own.start) == Tag::Async)..colon;
        if colon + 1 < own.end {
            return Some((self.part(Kind::Block, colon + 1..own.end), header));
        }
        let lines = self.line() + 1..self.module.source.outline().end_of_block(self.line());
        if lines.is_empty() {
            None
        } else {
            Some((self.over_lines(Some(Kind::Block), lines), header))
        }
    }

    fn statements(self) -> Children<'a> {
        let mut statements = Children::new();
        let (mut line, mut start) = (self.line(), self.first as usize);
        while start < self.end as usize && line < self.module.source.lines.len() {
            let own = Self::of_line(self.module, line);
            if self.tag(start).starts_header() || self.tag(start) == Tag::At || !own.is_readable() {
                let statement = self.statement_at(line);
                statements.push(statement);
                start = statement.end as usize;
                line = self.all().line_of(start).max(line + 1);
            } else {
                own.each_part(start..own.end as usize, Tag::Semicolon, |part| {
                    statements.push(own.simple_statement(part))
                });
                (line, start) = (line + 1, own.end as usize);
            }
        }
        statements
    }

    /// `value as target`, or only a value.
    fn aliased(self, range: Range<usize>) -> Self {
        let Some(keyword) = self.module.source.separators(range.clone(), Tag::As).next() else {
            return self.expression(range);
        };
        // The grammar hangs `as` on the last operand of anything looser than these.
        match self.expression(range.start..keyword).kind {
            Some(
                Kind::Call | Kind::Identifier | Kind::Attribute | Kind::Tuple | Kind::Subscript,
            ) => self.part(Kind::AsPattern, range),
            _ => self.unread(range),
        }
    }

    /// A `with` statement's items, without any brackets around them all.
    fn with_clause(self, header: Range<usize>) -> Self {
        let inside = header.start + 1..header.end.saturating_sub(1);
        let has = |tag| self.module.source.separators(inside.clone(), tag).next().is_some();
        let is_bracketed = self.tag(header.start) == Tag::Parenthesis
            && self.all().after(header.start) == header.end;
        let are_items = is_bracketed && (has(Tag::Comma) || has(Tag::As));
        self.part(Kind::WithClause, if are_items { inside } else { header })
    }

    fn with_items(self) -> Children<'a> {
        let items = self.module.source.split(self.lexemes(), Tag::Comma);
        items.map(|item| self.part(Kind::WithItem, item)).collect()
    }

    pub(super) fn statement_children(self) -> Option<Children<'a>> {
        let Range { start, end } = self.lexemes();
        Some(match self.kind? {
            Kind::Block => self.statements(),
            Kind::AssertStatement => self.items(start + 1..end),
            Kind::ReturnStatement if start + 1 == end => smallvec![],
            Kind::ReturnStatement | Kind::Decorator => {
                smallvec![self.expression_or_list(start + 1..end)]
            }
            Kind::ExpressionStatement => match self.assignment(start..end) {
                Some(assignment) => smallvec![assignment],
                None if self.tag(start) == Tag::Yield => smallvec![self.expression(start..end)],
                None => self.items(start..end),
            },
            Kind::Assignment | Kind::AugmentedAssignment => {
                let mut sign = self.first_sign(start..end)?;
                let target = self.expression_or_list(start..sign);
                let is_plain = matches!(
                    target.kind,
                    Some(Kind::Identifier | Kind::Attribute | Kind::Subscript)
                );
                let target = if is_plain { target } else { target.blurred() };
                if self.tag(sign) == Tag::Colon {
                    match self.first_sign(sign + 1..end) {
                        Some(later) => sign = later,
                        None => return Some(smallvec![target.as_field(Field::Left)]),
                    }
                }
                let value = self.assignment(sign + 1..end);
                let value = value.unwrap_or_else(|| self.expression_or_list(sign + 1..end));
                smallvec![target.as_field(Field::Left), value.as_field(Field::Right)]
            }

            Kind::WithClause => self.with_items(),
            Kind::WithItem => smallvec![self.aliased(start..end).as_field(Field::Value)],
            Kind::AsPattern => {
                let keyword = self.module.source.separators(start..end, Tag::As).next()?;
                let target = self.part(Kind::AsPatternTarget, keyword + 1..end);
                smallvec![self.expression(start..keyword), target.as_field(Field::Alias)]
            }
            Kind::DecoratedDefinition => {
                let outline = self.module.source.outline();
                let header = outline.get(outline.headed_by(self.line())?).header;
                let decorator = |line| self.over_lines(Some(Kind::Decorator), line..line + 1);
                let definition = self.headed_at(header).as_field(Field::Definition);
                (self.line()..header).map(decorator).chain([definition]).collect()
            }
            Kind::Parameters => {
                let parameters = self.module.source.split(start + 1..end - 1, Tag::Comma);
                parameters.map(|parameter| self.parameter(parameter)).collect()
            }
            Kind::TypedParameter if self.tag(start) == Tag::Name => {
                smallvec![self.part(Kind::Identifier, start..start + 1)]
            }
            Kind::DefaultParameter | Kind::TypedDefaultParameter
                if self.tag(start) == Tag::Name =>
            {
                let sign = self.module.source.separators(start..end, Tag::Assign).next()?;
                let name = self.part(Kind::Identifier, start..start + 1);
                smallvec![
                    name.as_field(Field::Name),
                    self.expression(sign + 1..end).as_field(Field::Value)
                ]
            }
            kind if Self::has_block(kind) => self.compound_children(kind)?,
            _ => return None,
        })
    }

    fn parameter(self, range: Range<usize>) -> Self {
        let has = |tag| range.len() > 1 && self.has_outermost(range.clone(), tag);
        let kind = match (self.tag(range.start), has(Tag::Colon), has(Tag::Assign)) {
            (_, true, true) => Kind::TypedDefaultParameter,
            (_, true, false) => Kind::TypedParameter,
            (_, false, true) => Kind::DefaultParameter,
            (Tag::Name, ..) => Kind::Identifier,
            (Tag::DoubleStar, ..) => Kind::DictionarySplatPattern,
            (Tag::Star, ..) if range.len() > 1 => Kind::ListSplatPattern,
            (Tag::Star, ..) => Kind::KeywordSeparator,
            (Tag::Operator, ..) => Kind::PositionalSeparator,
            _ => return self.unread(range),
        };
        self.part(kind, range)
    }

    fn compound_children(self, kind: Kind) -> Option<Children<'a>> {
        let (block, header) = self.block()?;
        let body = block.as_field(Field::Body);
        let mut children: Children = match kind {
            Kind::IfStatement | Kind::ElifClause => smallvec![
                self.expression(header).as_field(Field::Condition),
                block.as_field(Field::Consequence),
            ],
            Kind::WhileStatement => {
                smallvec![self.expression(header).as_field(Field::Condition), body]
            }
            Kind::ForStatement => {
                let keyword = self.module.source.separators(header.clone(), Tag::In).next()?;
                let target = self.unread(header.start..keyword).as_field(Field::Left);
                let items = self.expression_or_list(keyword + 1..header.end);
                smallvec![target, items.as_field(Field::Right), body]
            }
            Kind::WithStatement => smallvec![self.with_clause(header), body],
            Kind::TryStatement | Kind::ElseClause => smallvec![body],
            Kind::ExceptClause | Kind::FinallyClause if header.is_empty() => smallvec![block],
            Kind::ExceptClause => {
                let start = header.start + usize::from(self.tag(header.start) == Tag::Star);
                let caught = self.aliased(start..header.end);
                caught.kind?;
                smallvec![caught.as_field(Field::Value), block]
            }
            Kind::FunctionDefinition | Kind::ClassDefinition => {
                let name = self.part(Kind::Identifier, header.start..header.start + 1);
                let mut children: Children = smallvec![name.as_field(Field::Name)];
                let before_annotation = self.all().outermost(header);
                let mut parts = before_annotation.take_while(|&at| self.tag(at) != Tag::Arrow);
                if let Some(open) = parts.find(|&at| self.tag(at) == Tag::Parenthesis) {
                    let (kind, field) = match kind {
                        Kind::FunctionDefinition => (Kind::Parameters, Field::Parameters),
                        _ => (Kind::ArgumentList, Field::Superclasses),
                    };
                    children.push(self.part(kind, open..self.all().after(open)).as_field(field));
                }
                children.push(body);
                children
            }
            _ => return None,
        };
        if !self.first_tag(self.line()).starts_clause() {
            let field = if kind == Kind::TryStatement { Field::Other } else { Field::Alternative };
            let clauses = self.later_clauses(self.line());
            children.extend(clauses.map(|line| self.headed_at(line).as_field(field)));
        }
        Some(children)
    }
}
