//! Text with `{placeholders}`, for messages and fixes.

use std::collections::BTreeMap;

use super::RuleSource;
use crate::document::Text;
use crate::problem::{Problem, suggestion};
use crate::query::{Capture, Queries};

#[derive(Default)]
pub(crate) struct Template(Vec<Segment>);

pub(crate) enum Segment {
    Text(String),
    /// One of `[values]`.
    Value(String),
    Slot(Slot),
}

#[derive(Clone, Copy)]
pub(crate) enum Slot {
    /// The name of the test, or of whichever function the finding is in.
    Test,
    Capture(Capture),
}

impl Template {
    pub(super) fn compile(
        source: &RuleSource,
        text: &Text,
        queries: &Queries,
        values: &BTreeMap<String, String>,
    ) -> Result<Self, Problem> {
        let whole = text.get_ref().as_str();
        let mut segments = Vec::new();
        let mut rest = whole;
        while let Some(at) = rest.find(['{', '}']) {
            segments.push(Segment::Text(rest[..at].to_owned()));
            rest = &rest[at..];
            let is_doubled = rest.starts_with("{{") || rest.starts_with("}}");
            let length = if is_doubled { 2 } else { rest.find('}').map_or(1, |close| close + 1) };
            let name = rest[..length].trim_matches(['{', '}']);
            segments.push(match (queries.bound_capture(name), values.get(name)) {
                _ if is_doubled => Segment::Text(rest[..1].to_owned()),
                (Some(capture), _) => Segment::Slot(Slot::Capture(capture)),
                (_, Some(value)) => Segment::Value(value.clone()),
                _ if name == "test" => Segment::Slot(Slot::Test),
                _ => {
                    let start = whole.len() - rest.len();
                    let known = queries
                        .bound_names()
                        .chain(values.keys().map(String::as_str))
                        .chain(["test"]);
                    let help = suggestion(name, known)
                        .unwrap_or_else(|| "for a brace itself, write `{{` or `}}`".to_owned());
                    let span = source.document.span_within(text, start..start + length);
                    let message = format!("unknown placeholder `{}`", &rest[..length]);
                    return Err(source.document.problem(span, message).with_help(help));
                }
            });
            rest = &rest[length..];
        }
        segments.push(Segment::Text(rest.to_owned()));
        Ok(Self(segments))
    }

    pub(crate) fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub(crate) fn render(&self, fill: impl Fn(Slot) -> String) -> String {
        let parts = self.0.iter().map(|segment| match segment {
            Segment::Text(text) | Segment::Value(text) => text.clone(),
            Segment::Slot(slot) => fill(*slot),
        });
        parts.collect()
    }

    /// For text that is shown without a match.
    pub(crate) fn plain(&self) -> String {
        self.render(|_| "...".to_owned())
    }
}
