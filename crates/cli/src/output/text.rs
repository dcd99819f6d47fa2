//! The `full` and `concise` formats, statistics, and the closing line.

use anstyle::Style;
use testvet_engine::{Finding, RuleInfo, Severity};

use super::{Console, Report, Rules, Snippet, clean, counted};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const WIDTH: usize = 110;

pub(super) fn concise(finding: &Finding, console: &Console) -> String {
    format!(
        "{}: {BOLD}{}{BOLD:#} {}\n",
        console.place(&finding.location),
        finding.rule,
        clean(&finding.message)
    )
}

pub(super) fn full(finding: &Finding, rule: &RuleInfo, console: &Console) -> String {
    let severity = match finding.severity {
        Severity::Error => miette::Severity::Error,
        Severity::Warning => miette::Severity::Warning,
    };
    let message = format!("{}: {}", finding.rule, finding.message);
    let mut text =
        Snippet { severity, message: &message, location: &finding.location }.render(console);
    for related in &finding.related {
        let code = String::from_utf8_lossy(&related.location.excerpt.text);
        let code = clean(code.lines().next().unwrap_or_default().trim());
        text += &format!(
            "  → {}: {}\n      {DIM}{code}{DIM:#}\n",
            console.place(&related.location),
            clean(&related.message)
        );
    }
    let fix = finding.fix.as_ref().map(|fix| {
        format!("{} (`--fix{}`).", fix.title, if fix.is_safe { "" } else { " --unsafe-fixes" })
    });
    let why = rule.why.split("\n\n").next().unwrap_or_default();
    for (label, words) in [("why", why), ("help", &finding.help), ("fix", &fix.unwrap_or_default())]
    {
        let words = clean(&words.split_whitespace().collect::<Vec<_>>().join(" "));
        if !words.is_empty() {
            let options = textwrap::Options::new(WIDTH)
                .break_words(false)
                .word_splitter(textwrap::WordSplitter::NoHyphenation);
            let lines =
                textwrap::wrap(&words, options.word_separator(textwrap::WordSeparator::AsciiSpace));
            text += &format!("  {BOLD}{label:>4}:{BOLD:#} {}\n", lines.join("\n        "));
        }
    }
    text + "\n"
}

pub(super) fn statistics(rules: &Rules) -> String {
    let mut rows: Vec<_> = rules.iter().map(|(id, (_, count))| (*count, id)).collect();
    rows.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    rows.into_iter().map(|(count, id)| format!("{count:>5}  {id}\n")).collect()
}

pub(super) fn summary(report: &Report, includes_unsafe: bool) -> String {
    let mut sentences = vec![match (report.checked, report.findings().count()) {
        (0, _) => "No files were checked".to_owned(),
        (files, 0) => format!("Checked {}: no findings", counted(files, "file")),
        (files, findings) => {
            format!("Checked {}: {}", counted(files, "file"), counted(findings, "finding"))
        }
    }];
    let fixes = || report.findings().filter_map(|finding| finding.fix.as_ref());
    let safe = fixes().filter(|fix| fix.is_safe && !includes_unsafe).count();
    let counts = [
        (report.fixed, "fixed"),
        (report.files.iter().map(|file| file.hidden).sum(), "hidden by the baseline"),
        (safe, "fixable with `--fix`"),
        (fixes().count() - safe, "fixable with `--fix --unsafe-fixes`"),
    ];
    sentences.extend(
        counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}")),
    );
    sentences
        .extend((!report.problems.is_empty()).then(|| counted(report.problems.len(), "error")));
    sentences.join(", ") + "."
}
