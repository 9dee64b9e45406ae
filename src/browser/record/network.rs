//! The parts of the DevTools `Network` events that we read.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;

use super::Trace;

pub type RawHeaders = BTreeMap<String, String>;

/// `requestWillBeSent` and `webSocketCreated`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Started {
    pub request_id: String,
    pub loader_id: String,
    pub frame_id: String,
    #[serde(rename = "documentURL")]
    pub document_url: String,
    pub r#type: String,
    pub request: Sent,
    pub initiator: Initiator,
    pub redirect_response: Option<Answer>,
    pub redirect_has_extra_info: bool,
    /// Of a WebSocket.
    pub url: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Sent {
    pub url: String,
    pub method: String,
    pub headers: RawHeaders,
    pub has_post_data: bool,
    post_data_entries: Vec<BodyPart>,
}

#[derive(Deserialize)]
struct BodyPart {
    bytes: Option<String>,
}

impl Sent {
    /// `None` if the event lacks some of it, as it does for a blob or a long body.
    pub fn body(&self) -> Option<Vec<u8>> {
        let parts =
            self.post_data_entries.iter().map(|part| BASE64_STANDARD.decode(part.bytes.as_ref()?).ok());
        let body = parts.collect::<Option<Vec<_>>>()?.concat();
        (!self.has_post_data || !body.is_empty()).then_some(body)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Initiator {
    pub r#type: String,
    pub stack: Option<Trace>,
    pub url: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Answer {
    pub status: u16,
    pub headers: RawHeaders,
    pub encoded_data_length: f64,
    pub from_service_worker: bool,
    pub mime_type: String,
    /// Of a WebSocket frame.
    pub opcode: u8,
    pub payload_data: String,
}

/// Every later event of a request.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Progress {
    pub request_id: String,
    pub response: Answer,
    pub has_extra_info: bool,
    pub headers: RawHeaders,
    pub status_code: u16,
    pub data_length: u64,
    pub encoded_data_length: f64,
    #[serde(alias = "errorMessage")]
    pub error_text: String,
}

/// The bytes of a body or frame that the protocol gives as text or as Base64.
pub fn bytes(data: &str, is_base64: bool) -> Vec<u8> {
    if is_base64 { BASE64_STANDARD.decode(data).unwrap_or_default() } else { data.into() }
}
