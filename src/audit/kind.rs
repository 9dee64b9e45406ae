//! The things that an audit looks for, and the words that explain them.

use std::fmt;

use serde::Serialize;

use crate::detect::Evidence;

/// How much a finding should worry the reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gravity {
    Grave,
    Notable,
    /// Worth knowing, and no tracking of a person by a third party.
    Aside,
}

macro_rules! kinds {
    ($($kind:ident $gravity:ident $title:literal $meaning:literal)+) => {
        /// Gravest first.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum FindingKind { $($kind),+ }

        impl FindingKind {
            pub const ALL: &[Self] = &[$(Self::$kind),+];

            pub fn gravity(self) -> Gravity {
                match self { $(Self::$kind => Gravity::$gravity),+ }
            }

            pub fn title(self) -> &'static str {
                match self { $(Self::$kind => $title),+ }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$kind => $meaning),+ }
            }
        }
    };
}

kinds! {
    TrackingAfterRejection Grave "Tracking after rejection"
        "Consent was refused and the dialog went away. Then, or after a reload, a third party was sent something that tells this visitor from others."
    KeyLogging Grave "Key logging" "A third party was sent the keys as they were typed into a form."
    FormLeak Grave "Form leaks" "A third party was sent what was typed into a form, though the form was never submitted."
    SessionReplay Grave "Session replay" "A third party was sent a recording of the page, which can be played back like a film."
    CanvasFingerprinting Grave "Canvas fingerprinting" "A script drew a hidden picture, whose pixels differ between devices, and the result was sent."
    FontFingerprinting Grave "Font fingerprinting" "A script tried which fonts are installed, and the result was sent."
    AudioFingerprinting Grave "Audio fingerprinting" "A script computed a silent sound, which differs between devices, and the result was sent."
    WebglFingerprinting Grave "WebGL fingerprinting" "A script read the name of the graphics chip, and the result was sent."
    WebrtcFingerprinting Grave "WebRTC fingerprinting" "A script started a call to no one, to learn the device's network addresses, and the result was sent."
    CookieSyncing Grave "Cookie syncing" "One third party was sent another's identifier, so that they can join what they know."
    CnameCloaking Grave "CNAME cloaking" "A tracker stands behind a name of the site itself, where it gets the site's cookies and escapes blockers."
    TrackerCopy Notable "Trackers on the site's own host" "A script that the site serves itself gathers data about the visitor and sends it to a third party."
    TrackingBeforeConsent Notable "Tracking before consent" "A third party was sent something that tells this visitor from others, while the dialog was still unanswered."
    TrackingDespiteGpc Notable "Tracking despite GPC" "The browser sent Global Privacy Control, and a third party was still sent something that tells this visitor from others."
    NoWayToReject Notable "No way to reject" "The consent dialog has a button to accept, and none was found to refuse, in its settings either."
    AdvertisingPixel Notable "Advertising pixels" "The visit was reported to a party that follows browsers across sites or sells adverts."
    ThirdPartyCookie Notable "Third-party cookies" "A third party stored a cookie, which it can read on other sites too."
    UnencryptedRequest Notable "Unencrypted requests" "Anyone on the network can read and change these."
    UnencryptedForm Notable "Unencrypted forms" "What a visitor enters in these would be sent for anyone on the network to read."
    ConsentRecord Aside "Consent records" "A consent tool was sent the visitor's answer, so that the site can prove it."
    CookielessPing Aside "Cookieless pings" "After a refusal, a tracker was told of the visit without any identifier. It still sees the IP address."
    OwnTracking Aside "Tracking by the site itself" "A report on the visitor went to the site's own host, which may or may not pass it on."
    TypingToService Aside "Typing sent to a service" "A third party was sent text as it was typed, and the page used its answer. Hosted search and address finders do this."
    TypingToSite Aside "Typing sent to the site" "The site itself was sent what was typed, before any form was submitted. Search suggestions do this."
}

impl FindingKind {
    /// Whether it is a way of recording or fingerprinting.
    pub(super) fn is_technique(self) -> bool {
        (Self::SessionReplay..=Self::WebrtcFingerprinting).contains(&self)
    }

    pub(super) fn of(evidence: Evidence) -> Option<Self> {
        Some(match evidence {
            Evidence::CookieSyncing => Self::CookieSyncing,
            Evidence::CanvasFingerprinting => Self::CanvasFingerprinting,
            Evidence::FontFingerprinting => Self::FontFingerprinting,
            Evidence::AudioFingerprinting => Self::AudioFingerprinting,
            Evidence::WebGlFingerprinting => Self::WebglFingerprinting,
            Evidence::WebRtcFingerprinting => Self::WebrtcFingerprinting,
            Evidence::SessionReplay => Self::SessionReplay,
            _ => return None,
        })
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
