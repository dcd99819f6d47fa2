//! What the editor and the server tell each other at the start.
//!
//! The editor's side is read key by key, so that a value of a later protocol does no harm.

use std::path::PathBuf;

use lsp_types::Url;
use lsp_types::notification::{DidChangeWatchedFiles, Notification};
use lsp_types::request::{RegisterCapability, Request};
use serde_json::{Value, json};

use crate::actions::{FIX_ALL, QUICK_FIX};
use crate::convert;

/// Helpers, rules, configuration, pytest's settings and baselines.
const WATCHED_FILES: [&str; 2] = ["**/*.{py,toml,ini,cfg,json}", "**/.gitignore"];

/// Whether the editor takes a code action that holds its own edits.
pub(crate) fn takes_action_literals(params: &Value) -> bool {
    params["capabilities"]["textDocument"]["codeAction"]["codeActionLiteralSupport"].is_object()
}

pub(crate) fn answer(offers_actions: bool) -> Value {
    let actions = if offers_actions {
        json!({ "codeActionKinds": [QUICK_FIX, FIX_ALL] })
    } else {
        json!(false)
    };
    let folders = json!({ "supported": true, "changeNotifications": true });
    json!({
        "capabilities": {
            "textDocumentSync": {
                "openClose": true,
                "change": lsp_types::TextDocumentSyncKind::FULL,
                "save": true,
            },
            "codeActionProvider": actions,
            "workspace": { "workspaceFolders": folders },
        },
        "serverInfo": { "name": "testvet", "version": env!("CARGO_PKG_VERSION") },
    })
}

/// The request that has the editor watch files, if it can.
pub(crate) fn watch_request(params: &Value) -> Option<Value> {
    if params["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] != true {
        return None;
    }
    let watchers = WATCHED_FILES.map(|glob| json!({ "globPattern": glob }));
    let registration = json!({
        "id": "files",
        "method": DidChangeWatchedFiles::METHOD,
        "registerOptions": { "watchers": watchers },
    });
    let params = json!({ "registrations": [registration] });
    Some(json!({ "jsonrpc": "2.0", "id": 0, "method": RegisterCapability::METHOD,
                "params": params }))
}

/// The workspace's folders, by the newest of the protocol's three ways that names any.
pub(crate) fn roots(params: &Value) -> Vec<PathBuf> {
    let folders = paths_in(&params["workspaceFolders"]);
    if !folders.is_empty() {
        return folders;
    }
    let root_path = params["rootPath"].as_str().map(PathBuf::from).filter(|it| it.is_absolute());
    Vec::from_iter(path_at(&params["rootUri"]).or(root_path))
}

/// The paths in a list of objects that each have a `uri`.
pub(crate) fn paths_in(list: &Value) -> Vec<PathBuf> {
    list.as_array().into_iter().flatten().filter_map(|item| path_at(&item["uri"])).collect()
}

pub(crate) fn path_at(uri: &Value) -> Option<PathBuf> {
    convert::path(&Url::parse(uri.as_str()?).ok()?)
}
