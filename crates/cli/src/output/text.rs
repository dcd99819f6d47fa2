//! The `full` and `concise` formats, statistics, and the closing line.

use std::collections::{BTreeMap, HashSet};

use anstyle::Style;
use testvet_engine::{Finding, Idleness, Severity, StaleEntry};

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

/// A rule is explained under its first finding, and the same help is given only once.
pub(super) fn full(report: &Report, rules: &Rules, console: &Console) -> String {
    let mut text = String::new();
    let (mut explained, mut helped) = (HashSet::new(), HashSet::new());
    for (finding, others) in by_mistake(report) {
        text += &code_and_chain(finding, console);
        for other in others {
            text += &format!("  → {}: this leads there too\n", console.place(&other.location));
        }
        if explained.insert(&finding.rule) {
            let rule = &rules[&finding.rule];
            text += &paragraph("why", rule.why.split("\n\n").next().unwrap_or_default());
        }
        if helped.insert((&finding.rule, &finding.help)) {
            text += &paragraph("help", &finding.help);
        }
        if let Some(fix) = &finding.fix {
            let flags = if fix.is_safe { "--fix" } else { "--fix --unsafe-fixes" };
            text += &paragraph("fix", &format!("{} (`{flags}`).", fix.title));
        }
        text.push('\n');
    }
    if let Some(Finding { rule, location, .. }) = report.findings().next() {
        let place = format!("{}:{}", console.shown_path(&location.path), location.start.line);
        text += &format!(
            "{DIM}For more, run `testvet explain {place}` or `testvet rule {rule}`.\n\
             To accept a finding, add `# testvet: ignore[{rule}] -- reason` to its line.{DIM:#}\n"
        );
    }
    text
}

/// Each finding, with those of later files that lead to the same line of a helper.
fn by_mistake(report: &Report) -> Vec<(&Finding, Vec<&Finding>)> {
    let mut all: Vec<(_, Vec<_>)> = Vec::new();
    let mut positions = BTreeMap::<_, usize>::new();
    for finding in report.findings() {
        if let Some(site) = &finding.shared_site {
            let key = (&finding.rule, &site.path, site.start);
            if let Some(&first) = positions.get(&key) {
                all[first].1.push(finding);
                continue;
            }
            positions.insert(key, all.len());
        }
        all.push((finding, Vec::new()));
    }
    all
}

pub(super) fn stopped_tests(report: &Report, console: &Console) -> String {
    let Some(tests) = report.stopped.as_ref().filter(|it| !it.is_empty()) else {
        return String::new();
    };
    let mut text = format!("No longer run: {}.\n", counted(tests.len(), "test"));
    for test in tests {
        let (path, name) = (console.shown_path(&test.path), clean(&test.name));
        text += &format!("  {path}::{name} ({})\n", test.why);
    }
    text
}

fn code_and_chain(finding: &Finding, console: &Console) -> String {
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
    text
}

fn paragraph(label: &str, words: &str) -> String {
    let words = clean(&words.split_whitespace().collect::<Vec<_>>().join(" "));
    if words.is_empty() {
        return words;
    }
    let options = textwrap::Options::new(WIDTH)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .word_separator(textwrap::WordSeparator::AsciiSpace);
    format!("  {BOLD}{label:>4}:{BOLD:#} {}\n", textwrap::wrap(&words, options).join("\n        "))
}

pub(super) fn stale_entry(entry: &StaleEntry) -> String {
    let scope = match entry.scope.as_str() {
        "" => "the module".to_owned(),
        scope => format!("`{scope}`"),
    };
    let gone = counted(entry.count, &format!("`{}` finding", entry.rule));
    format!("stale baseline entry: {scope} no longer has {gone}; `--prune-baseline` drops it")
}

pub(super) fn idle_packs(report: &Report) -> String {
    let mut text = String::new();
    for (pack, idleness) in &report.idle_packs {
        let why = match idleness {
            Idleness::TurnedOff => "`per-file-ignores` turns them off in every checked file",
            Idleness::NoTests => "no test was found for them to check",
            Idleness::SerialTests => "every test is already serial, so none runs in parallel",
        };
        text += &format!("The `{pack}` rules can't apply here: {why}.\n");
    }
    text
}

pub(super) fn statistics(report: &Report) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    for finding in report.findings() {
        *counts.entry(&finding.rule).or_default() += 1;
    }
    let mut rows = Vec::from_iter(counts);
    rows.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    rows.into_iter().map(|(id, count)| format!("{count:>5}  {id}\n")).collect()
}

pub(super) fn summary(report: &Report, includes_unsafe: bool) -> String {
    let files = counted(report.files.len(), "file");
    // A file in which no selected rule can match is not parsed, so its tests are not known.
    let checked = match report.files.iter().map(|file| file.test_count).sum::<Option<usize>>() {
        Some(tests) => format!("{} in {files}", counted(tests, "test")),
        None => files,
    };
    let mut sentences = vec![match (report.files.len(), report.findings().count()) {
        (0, _) => "No files were checked".to_owned(),
        (_, 0) => format!("Checked {checked}: no findings"),
        (_, findings) => format!("Checked {checked}: {}", counted(findings, "finding")),
    }];
    let fixes = || report.findings().filter_map(|finding| finding.fix.as_ref());
    let safe = fixes().filter(|fix| fix.is_safe && !includes_unsafe).count();
    let counts = [
        (report.fixed, "fixed"),
        (report.old, "already at the merge base"),
        (report.files.iter().map(|file| file.accepted.len()).sum(), "hidden by the baseline"),
        (safe, "fixable with `--fix`"),
        (fixes().count() - safe, "fixable with `--fix --unsafe-fixes`"),
    ];
    for (count, what) in counts {
        if count > 0 {
            sentences.push(format!("{count} {what}"));
        }
    }
    let unjudged = report.unjudged().count();
    if unjudged > 0 {
        sentences.push(format!("{} not judged (`--show-unjudged`)", counted(unjudged, "place")));
    }
    if !report.problems.is_empty() {
        sentences.push(counted(report.problems.len(), "error"));
    }
    sentences.join(", ") + "."
}
