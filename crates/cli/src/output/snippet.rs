//! Shows a span of source through miette, which only ever sees a small, cleaned excerpt.

use std::fmt;

use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError,
    MietteSpanContents, Severity, SourceCode, SourceSpan, SpanContents,
};
use testvet_engine::Location;

use super::{Console, clean, clean_lines};

pub(crate) struct Snippet<'a> {
    pub(crate) severity: Severity,
    pub(crate) message: &'a str,
    pub(crate) location: &'a Location,
}

impl Snippet<'_> {
    pub(crate) fn render(&self, console: &Console) -> String {
        let excerpt = &self.location.excerpt;
        let cleaned = |range: std::ops::Range<usize>| {
            clean_lines(&String::from_utf8_lossy(&excerpt.text[range]))
        };
        let (before, highlighted) =
            (cleaned(0..excerpt.highlight.start), cleaned(excerpt.highlight.clone()));
        let window = Window {
            severity: self.severity,
            message: clean(self.message),
            name: console.shown_path(&self.location.path),
            line: self.location.start.line as usize - 1,
            column: self.location.start.column as usize - 1,
            highlight: (before.len(), highlighted.len()).into(),
            text: before
                + &highlighted
                + &cleaned(excerpt.highlight.end..excerpt.text.len())
                + "\n",
        };
        let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode())
            .with_wrap_lines(false)
            .with_context_lines(0);
        let mut text = String::new();
        handler.render_report(&mut text, &window).expect("the highlight is inside the window");
        text.trim_start_matches('\n').to_owned()
    }
}

#[derive(Debug)]
struct Window {
    severity: Severity,
    message: String,
    name: String,
    text: String,
    /// Of the highlight's start, from 0.
    line: usize,
    column: usize,
    highlight: SourceSpan,
}

impl fmt::Display for Window {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Window {}

impl Diagnostic for Window {
    fn severity(&self) -> Option<Severity> {
        Some(self.severity)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(self)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new([LabeledSpan::new_primary_with_span(None, self.highlight)].into_iter()))
    }
}

impl SourceCode for Window {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        _: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let (whole, lines) = ((0, self.text.len()).into(), self.text.lines().count());
        Ok(Box::new(MietteSpanContents::new_named(
            self.name.clone(),
            self.text.as_bytes(),
            whole,
            self.line,
            self.column,
            lines,
        )))
    }
}
