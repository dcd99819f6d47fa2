//! The kinds of lexeme.

/// Words come first, so that one comparison tells them from the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tag {
    Name,
    And,
    As,
    Assert,
    Async,
    Await,
    Break,
    Class,
    Continue,
    Def,
    Del,
    Elif,
    Else,
    Except,
    False,
    Finally,
    For,
    From,
    Global,
    If,
    Import,
    In,
    Is,
    Lambda,
    None,
    Nonlocal,
    Not,
    Or,
    Pass,
    Raise,
    Return,
    True,
    Try,
    While,
    With,
    Yield,
    /// A word in an f-string, or in a string that is only a dotted name. It may refer to something.
    QuotedName,
    /// A word in any other string.
    Prose,
    String,
    FormatString,
    Parenthesis,
    Bracket,
    Brace,
    Close,
    Number,
    Ellipsis,
    Dot,
    Comma,
    Colon,
    Semicolon,
    Arrow,
    Assign,
    /// `+=` and its kin.
    Update,
    Walrus,
    Comparison,
    Star,
    DoubleStar,
    At,
    /// Any other operator, or a stray byte.
    Operator,
    /// Before the first lexeme or after the last.
    End,
}

impl Tag {
    pub(super) fn of_word(word: &[u8]) -> Self {
        match word {
            b"and" => Self::And,
            b"as" => Self::As,
            b"assert" => Self::Assert,
            b"async" => Self::Async,
            b"await" => Self::Await,
            b"break" => Self::Break,
            b"class" => Self::Class,
            b"continue" => Self::Continue,
            b"def" => Self::Def,
            b"del" => Self::Del,
            b"elif" => Self::Elif,
            b"else" => Self::Else,
            b"except" => Self::Except,
            b"False" => Self::False,
            b"finally" => Self::Finally,
            b"for" => Self::For,
            b"from" => Self::From,
            b"global" => Self::Global,
            b"if" => Self::If,
            b"import" => Self::Import,
            b"in" => Self::In,
            b"is" => Self::Is,
            b"lambda" => Self::Lambda,
            b"None" => Self::None,
            b"nonlocal" => Self::Nonlocal,
            b"not" => Self::Not,
            b"or" => Self::Or,
            b"pass" => Self::Pass,
            b"raise" => Self::Raise,
            b"return" => Self::Return,
            b"True" => Self::True,
            b"try" => Self::Try,
            b"while" => Self::While,
            b"with" => Self::With,
            b"yield" => Self::Yield,
            _ => Self::Name,
        }
    }

    pub(super) fn of_bracket(opener: u8) -> Self {
        match opener {
            b'(' => Self::Parenthesis,
            b'[' => Self::Bracket,
            _ => Self::Brace,
        }
    }

    /// The operator that some text starts with, and its length.
    pub(super) fn of_operator(text: &[u8]) -> (Self, usize) {
        match text {
            [b',', ..] => (Self::Comma, 1),
            [b'.', b'.', b'.', ..] => (Self::Ellipsis, 3),
            [b'.', ..] => (Self::Dot, 1),
            [b';', ..] => (Self::Semicolon, 1),
            [b':', b'=', ..] => (Self::Walrus, 2),
            [b':', ..] => (Self::Colon, 1),
            [b'-', b'>', ..] => (Self::Arrow, 2),
            [first @ (b'*' | b'/' | b'<' | b'>'), second, rest @ ..] if first == second => {
                match (first, rest.first()) {
                    (_, Some(b'=')) => (Self::Update, 3),
                    (b'*', _) => (Self::DoubleStar, 2),
                    _ => (Self::Operator, 2),
                }
            }
            [b'=' | b'!' | b'<' | b'>', b'=', ..] | [b'<', b'>', ..] => (Self::Comparison, 2),
            [b'<' | b'>', ..] => (Self::Comparison, 1),
            [b'=', ..] => (Self::Assign, 1),
            [_, b'=', ..] => (Self::Update, 2),
            [b'*', ..] => (Self::Star, 1),
            [b'@', ..] => (Self::At, 1),
            _ => (Self::Operator, 1),
        }
    }

    pub fn is_word(self) -> bool {
        self <= Self::Prose
    }

    pub fn is_quoted(self) -> bool {
        matches!(self, Self::QuotedName | Self::Prose)
    }

    pub fn is_string(self) -> bool {
        matches!(self, Self::String | Self::FormatString)
    }

    pub fn is_opener(self) -> bool {
        matches!(self, Self::Parenthesis | Self::Bracket | Self::Brace)
    }

    pub(super) fn has_contents(self) -> bool {
        self.is_string() || self.is_opener()
    }

    /// Whether a dot or a bracket after it takes an attribute, calls or subscripts.
    pub fn ends_operand(self) -> bool {
        self.is_string()
            || self.is_quoted()
            || matches!(
                self,
                Self::Name | Self::Close | Self::Number | Self::None | Self::True | Self::False
            )
    }

    /// Whether a line that starts with it goes on with the statement above.
    pub fn starts_clause(self) -> bool {
        matches!(self, Self::Elif | Self::Else | Self::Except | Self::Finally)
    }

    /// Whether a line that starts with it is a block's header.
    pub fn starts_header(self) -> bool {
        self.starts_clause()
            || matches!(self, Self::If | Self::For | Self::While | Self::Try | Self::With)
            || matches!(self, Self::Def | Self::Class | Self::Async)
    }
}

/// A set of tags.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tags(u64);

impl Tags {
    pub fn of(tags: &[Tag]) -> Self {
        Self(tags.iter().fold(0, |all, &tag| all | 1 << tag as u32))
    }

    /// The tag of a keyword or an operator, as the grammar names it.
    pub fn of_token(token: &str) -> Option<Self> {
        let tag = match token.as_bytes() {
            [b'a'..=b'z', ..] => Tag::of_word(super::first_word(token.as_bytes())),
            b"==" | b"!=" | b"<" | b"<=" | b">" | b">=" => Tag::Comparison,
            _ => return None,
        };
        Some(Self::of(&[tag]))
    }

    pub(crate) fn add(&mut self, tag: Tag) {
        self.0 |= 1 << tag as u32;
    }

    pub fn has_any(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// What the code may have. The fields of an f-string are not split into lexemes.
    pub(crate) fn possible(self) -> Self {
        if self.has_any(Self::of(&[Tag::FormatString])) { Self(self.0 | IN_FIELDS) } else { self }
    }
}

impl FromIterator<Self> for Tags {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().fold(0, |all, part| all | part.0))
    }
}

/// All but the keywords that only a statement has, and `yield`, which a field never has in
/// practice.
const IN_FIELDS: u64 = {
    use Tag::*;
    let mut rest: &[Tag] = &[
        Assert, Break, Class, Continue, Def, Del, Except, Finally, Global, Import, Raise, Return,
        Try, While, With, Yield,
    ];
    let mut bits = u64::MAX;
    while let [tag, others @ ..] = rest {
        bits &= !(1 << *tag as u32);
        rest = others;
    }
    bits
};
