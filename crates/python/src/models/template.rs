//! A place in a model, such as `os.environ.{name:0}`, which may name a call's arguments.

pub(crate) struct PlaceTemplate {
    pub(crate) parts: Vec<TemplatePart>,
    /// Written with a final `?`: the place is only saved if it exists.
    pub(crate) is_optional: bool,
}

pub(crate) enum TemplatePart {
    Name(String),
    /// `{0}`, or `{keyword:0}`.
    Argument {
        keyword: Option<String>,
        position: usize,
    },
    /// `{self}`: the object whose method is called.
    Receiver,
    /// A last `*`: any attribute, without what is in it.
    Any,
    /// `{keywords}`: the name of each keyword argument.
    Keywords,
}

impl PlaceTemplate {
    pub(super) fn new(text: &str) -> Option<Self> {
        let plain = text.strip_suffix('?').unwrap_or(text);
        let parts = plain.split('.').map(TemplatePart::new).collect::<Option<_>>()?;
        Some(Self { parts, is_optional: plain != text })
    }

    /// The plain names that it starts with.
    pub(crate) fn names(&self) -> Vec<&str> {
        let names = self.parts.iter().map_while(|part| match part {
            TemplatePart::Name(name) => Some(name.as_str()),
            _ => None,
        });
        names.collect()
    }
}

impl TemplatePart {
    fn new(text: &str) -> Option<Self> {
        if text == "*" {
            return Some(Self::Any);
        }
        let Some(inside) = text.strip_prefix('{') else {
            let is_word = !text.is_empty() && text.bytes().all(crate::source::is_word_byte);
            return if is_word { Some(Self::Name(text.to_owned())) } else { None };
        };
        Some(match inside.strip_suffix('}')? {
            "self" => Self::Receiver,
            "keywords" => Self::Keywords,
            argument => {
                let (keyword, position) = argument.rsplit_once(':').unwrap_or(("", argument));
                let keyword = Some(keyword.to_owned()).filter(|it| !it.is_empty());
                Self::Argument { keyword, position: position.parse().ok()? }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_and_known_placeholders_are_parts() {
        let is_valid = |text| PlaceTemplate::new(text).is_some();
        assert_eq!(
            ["os.environ.{name:0}?", "{self}.{1}", "{0}.{keywords}"].map(is_valid),
            [true; 3]
        );
        assert_eq!(["", "a..b", "a.{name}", "a[0]", "a.{0"].map(is_valid), [false; 5]);
    }
}
