//! The behaviour bits that the models see. None of them is a name, a host or a word of a URL.
//!
//! Each can be seen by every observer, but for [`Traits::of_calls`]. What only our own crawler sees,
//! such as request bodies, is direct evidence instead. Labels and models store traits by name: one may
//! be added, but none renamed or given another meaning.

use std::ops::{BitOr, BitOrAssign};

macro_rules! traits {
    ($($variant:ident $name:literal $words:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Trait { $($variant),* }

        impl Trait {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub fn named(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }

            /// What a request or script with this trait does, to follow "it".
            pub fn words(self) -> &'static str {
                match self { $(Self::$variant => $words),* }
            }
        }
    };
}

traits! {
    Script "script" "is a script",
    Frame "frame" "is a frame",
    Image "image" "is requested as a picture",
    Fetch "fetch" "is a background request",
    Ping "ping" "is a beacon",
    Socket "socket" "is a WebSocket",
    Content "content" "is a picture, font, style sheet or video",
    Report "report" "sends data and gets next to nothing back",
    Post "post" "is a POST",
    Repeated "repeated" "is requested again and again",

    Query "query" "has a query",
    TwoParameters "2-parameters" "has two or more parameters",
    SixParameters "6-parameters" "has six or more parameters",
    FifteenParameters "15-parameters" "has fifteen or more parameters",
    BlankParameter "blank-parameter" "has a parameter left blank",
    LongUrl "long-url" "has a long address",
    RandomInQuery "random-query" "has an identifier-like value in its query",
    RandomInPath "random-path" "has an identifier-like value in its path",
    SharedValue "shared-value" "carries a value that other domains get too",
    NamesSite "names-site" "names the site",
    PageAddress "page-address" "carries the page's address",
    OtherAddress "other-address" "carries an address to go on to",
    Timestamp "timestamp" "carries the time",
    ScreenSize "screen-size" "carries a screen size",
    Language "language" "carries the browser's language",
    StoredId "stored-id" "carries a stored identifier",
    SyncedId "synced-id" "carries another third party's identifier",

    Unanswered "unanswered" "gets no answer",
    NoContent "no-content" "is answered 204",
    Refused "refused" "is answered with an error",
    Redirects "redirects" "redirects",
    RedirectsAway "redirects-away" "redirects to another domain",
    Redirected "redirected" "is reached by a redirect",
    RedirectedFromAway "redirected-in" "is reached by a redirect from another domain",
    Under400 "under-400b" "has an answer under 400 bytes",
    Under1k "under-1kb" "has an answer under 1 kB",
    Under4k "under-4kb" "has an answer under 4 kB",
    Over20k "over-20kb" "has an answer over 20 kB",
    Over100k "over-100kb" "has an answer over 100 kB",
    SetsCookie "sets-cookie" "sets a cookie",
    SetsIdCookie "sets-id-cookie" "sets a lasting identifier cookie",
    DomainHasCookie "domain-cookie" "is on a domain that keeps a lasting cookie",
    NoStore "no-store" "may not be cached",
    Private "private" "may be cached only by the browser",
    CachedBriefly "cached-briefly" "is cached for under a day",
    CachedLong "cached-long" "is cached for a month or more",
    Etag "etag" "has an ETag",
    P3p "p3p" "sends a P3P header",
    OpenToAll "cors-any" "may be read by any site",
    OpenToSite "cors-site" "may be read by this site alone",
    Timed "timing-allowed" "lets pages time it",
    AsksHints "client-hints" "asks for client hints",

    ByPage "by-page" "is requested by the page's own markup or code",
    ByOwnDomain "by-own-domain" "is requested from its own domain",
    ByOtherParty "by-other-party" "is requested by another third party",
    ByFrame "by-frame" "is requested by a third party's frame",
    ByIdKeeper "by-id-keeper" "is requested by a script that stores an identifier",
    ByDeviceReader "by-device-reader" "is requested by a script that reads the device",
    ByHub "by-hub" "is requested by code that contacts many domains",
    ByContentLoader "by-content-loader" "is requested by code that loads content",
    ByReporter "by-reporter" "is requested by code that sends reports",

    ReadsCookies "reads-cookies" "reads cookies",
    WritesCookies "writes-cookies" "writes cookies",
    KeepsId "keeps-id" "stores an identifier in a lasting cookie",
    UsesStorage "uses-storage" "uses local storage",
    ReadsAgent "reads-agent" "reads the user agent",
    ReadsScreen "reads-screen" "reads the screen's size",
    ReadsWindow "reads-window" "reads the window's size",
    ReadsLanguage "reads-language" "reads the language",
    ReadsZone "reads-zone" "reads the time zone",
    ReadsPlugins "reads-plugins" "reads the plug-ins",
    ReadsHardware "reads-hardware" "reads processor, memory or connection details",
    ReadsPrivacy "reads-privacy" "asks whether it may track, or meets a robot",
    ReadsTiming "reads-timing" "reads the page's timing",
    ReadsGraphics "reads-graphics" "reads back canvas, WebGL or audio output",
    ReadsMedia "reads-media" "asks which media can play",
    ReadsDevice "reads-device" "reads four or more kinds of device value",

    Library "library" "makes requests for other scripts",
    SendsReport "sends-report" "sends reports",
    SendsPost "sends-post" "sends POSTs",
    SendsId "sends-id" "sends a stored identifier",
    SendsPage "sends-page" "sends the page's address",
    SendsDevice "sends-device" "sends a screen size or the language",
    SendsParameters "sends-parameters" "sends six or more parameters",
    GetsCookie "gets-cookie" "has a third party set an identifier cookie",
    LoadsScript "loads-script" "loads scripts",
    LoadsFrame "loads-frame" "loads frames",
    LoadsContent "loads-content" "loads pictures, fonts, style sheets or video",
    LoadsData "loads-data" "fetches data",
    ContactsOther "contacts-other" "contacts another domain",
    ContactsMany "contacts-many" "contacts four or more domains",
    LeadsToReport "leads-to-report" "leads to reports",
    LeadsToCookie "leads-to-cookie" "leads to identifier cookies",
    LeadsToContent "leads-to-content" "leads to content",
}

pub const COUNT: usize = Trait::ALL.len();
const _: () = assert!(COUNT < u128::BITS as usize);

impl Trait {
    /// Whether it would mean something to a person as a sign of tracking. How an answer is cached
    /// helps a model, and convinces nobody.
    pub fn is_telling(self) -> bool {
        use Trait::*;
        let is_within = |first: Self, last: Self| (first as usize..=last as usize).contains(&(self as usize));
        matches!(
            self,
            Ping | Report
                | Post
                | SixParameters
                | FifteenParameters
                | NoContent
                | RedirectsAway
                | RedirectedFromAway
                | ByIdKeeper
                | ByDeviceReader
                | LoadsScript
                | ContactsMany
                | LeadsToReport
                | LeadsToCookie
        ) || (self != RandomInPath && is_within(RandomInQuery, SyncedId))
            || is_within(SetsCookie, DomainHasCookie)
            || is_within(ReadsCookies, ReadsGraphics)
            || is_within(SendsReport, GetsCookie)
    }
}

/// A set of traits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Traits(u128);

impl Traits {
    /// Those that only an observer of API calls can see.
    pub fn of_calls() -> Self {
        use Trait::*;
        let own = (2 << ReadsDevice as u32) - (1 << ReadsCookies as u32);
        Self(own | 1 << ByIdKeeper as u32 | 1 << ByDeviceReader as u32)
    }

    pub fn has(self, one: Trait) -> bool {
        self.0 >> one as u32 & 1 == 1
    }

    pub fn any(self, some: &[Trait]) -> bool {
        some.iter().any(|&one| self.has(one))
    }

    /// Adds a trait if `present`, and never takes one away.
    pub fn add(&mut self, one: Trait, present: bool) {
        self.0 |= u128::from(present) << one as u32;
    }

    pub fn iter(self) -> impl Iterator<Item = Trait> {
        let rests = std::iter::successors(Some(self.0), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.map_while(|rest| Trait::ALL.get(rest.trailing_zeros() as usize).copied())
    }
}

impl FromIterator<(Trait, bool)> for Traits {
    fn from_iter<I: IntoIterator<Item = (Trait, bool)>>(tests: I) -> Self {
        let mut traits = Self::default();
        tests.into_iter().for_each(|(one, present)| traits.add(one, present));
        traits
    }
}

impl BitOr for Traits {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Traits {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
