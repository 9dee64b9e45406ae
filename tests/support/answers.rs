//! What inline pages and served folders answer alike.

use axum::http::header::{self, HeaderMap, HeaderValue};

/// A transparent picture of one pixel.
pub const GIF: &[u8] =
    b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff!\xf9\x04\x01\0\0\0\0,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";

/// The response headers that permit whatever a request, or its preflight, asks for.
pub fn allow_any_origin(request: &HeaderMap) -> HeaderMap {
    let mut allowed: HeaderMap = [
        (header::ORIGIN, header::ACCESS_CONTROL_ALLOW_ORIGIN),
        (header::ACCESS_CONTROL_REQUEST_METHOD, header::ACCESS_CONTROL_ALLOW_METHODS),
        (header::ACCESS_CONTROL_REQUEST_HEADERS, header::ACCESS_CONTROL_ALLOW_HEADERS),
    ]
    .into_iter()
    .filter_map(|(asked, answer)| Some((answer, request.get(asked)?.clone())))
    .collect();
    if !allowed.is_empty() {
        allowed.insert(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
    }
    allowed
}

/// The media type that the extension of `path` stands for. Text is UTF-8.
pub fn content_type(path: &str) -> String {
    let mime = mime_guess::from_path(path).first_or_octet_stream();
    if mime.type_() == "text" { format!("{mime}; charset=utf-8") } else { mime.to_string() }
}
