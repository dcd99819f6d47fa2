//! JSON-RPC messages. No input is fatal: what can't be understood gets the error that it is due.

use serde_json::{Value, json};

#[derive(Debug, PartialEq)]
pub(crate) enum Message {
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    /// The server's one request needs no answer.
    Response,
    Malformed {
        id: Value,
        failure: Failure,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum ErrorCode {
    ParseError = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    ServerNotInitialized = -32002,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Failure {
    code: ErrorCode,
    message: String,
}

impl ErrorCode {
    pub(crate) fn because(self, why: impl ToString) -> Failure {
        Failure { code: self, message: why.to_string() }
    }
}

pub(crate) fn response(id: Value, result: Result<Value, Failure>) -> Value {
    match result {
        Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        Err(Failure { code, message }) => {
            let error = json!({ "code": code as i32, "message": message });
            json!({ "jsonrpc": "2.0", "id": id, "error": error })
        }
    }
}

pub(crate) fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

impl Message {
    pub(crate) fn parse(body: &[u8]) -> Self {
        let parsed = serde_json::from_slice(body).or_else(|_| serde_json::from_str(&mended(body)));
        match parsed {
            Ok(value) => Self::of(value),
            Err(why) => {
                Self::Malformed { id: Value::Null, failure: ErrorCode::ParseError.because(why) }
            }
        }
    }

    fn of(mut value: Value) -> Self {
        let is_response = value.get("result").is_some() || value.get("error").is_some();
        let mut take = |key: &str| value.get_mut(key).map(Value::take);
        let params = take("params").unwrap_or_default();
        match (take("method"), take("id")) {
            (Some(Value::String(method)), None) => Self::Notification { method, params },
            (Some(Value::String(method)), Some(id)) => Self::Request { id, method, params },
            (None, _) if is_response => Self::Response,
            (_, id) => Self::Malformed {
                id: id.unwrap_or_default(),
                failure: ErrorCode::InvalidRequest.because("the message has no method"),
            },
        }
    }
}

/// The body with U+FFFD for each lone surrogate, which an editor's buffer may hold and a Rust
/// string may not. Both are one UTF-16 unit, so columns stay as they are.
fn mended(body: &[u8]) -> String {
    let mut mended = Vec::with_capacity(body.len());
    let mut rest = body;
    while let Some(&first) = rest.first() {
        let (length, replacement) = match (escaped_unit(rest), rest) {
            (Some(0xD800..=0xDBFF), _)
                if matches!(escaped_unit(&rest[6..]), Some(0xDC00..=0xDFFF)) =>
            {
                (12, None)
            }
            (Some(0xD800..=0xDFFF), _) => (6, Some("\u{fffd}")),
            (None, [0xED, 0xA0..=0xBF, 0x80..=0xBF, ..]) => (3, Some("\u{fffd}")),
            _ if first == b'\\' => (rest.len().min(2), None),
            _ => (1, None),
        };
        mended.extend(replacement.map_or(&rest[..length], str::as_bytes));
        rest = &rest[length..];
    }
    String::from_utf8_lossy(&mended).into_owned()
}

/// The number in the `\uXXXX` that some JSON starts with.
fn escaped_unit(json: &[u8]) -> Option<u16> {
    let digits = json.strip_prefix(b"\\u")?.get(..4)?;
    u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let escaped = br#"{"method": "m", "params": "\ud83d \ude00 \ud83d\ude00 \\ud83d "#;
        let body = [&escaped[..], b"\xed\xa0\xbd \xff\"}"].concat();
        let params = json!("\u{fffd} \u{fffd} 😀 \\ud83d \u{fffd} \u{fffd}");
        assert_eq!(Message::parse(&body), Message::Notification { method: "m".into(), params });
    }

    #[test]
    fn what_is_no_message_gets_its_error() {
        for (body, code) in [("{", -32700), ("\\", -32700), ("[]", -32600), ("{\"id\": 1}", -32600)]
        {
            let Message::Malformed { id, failure } = Message::parse(body.as_bytes()) else {
                panic!("{body} was accepted");
            };
            assert_eq!(response(id, Err(failure))["error"]["code"], code, "{body}");
        }
        assert_eq!(Message::parse(br#"{"id": 0, "result": null}"#), Message::Response);
    }
}
