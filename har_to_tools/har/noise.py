"""Recognise traffic that is not part of an app's API: static assets and trackers."""

import re
from functools import lru_cache

from har_to_tools.har.request import Request
from har_to_tools.words.splitting import split_words, wordset

_ASSET_SUFFIXES = wordset(
    """js mjs cjs css map png jpg jpeg gif svg ico webp avif bmp cur woff woff2 ttf otf eot wasm mp3 mp4 webm
    ogg wav webmanifest ejs hbs tpl tmpl mustache vue less scss swf ftl po mo"""
)
# A file with one of these suffixes is an asset only inside an asset directory.
_DATA_SUFFIXES = wordset("json html htm txt xml md properties yaml yml")
_ASSET_DIRECTORIES = wordset(
    """static assets i18n locales locale lang langs translations dist build js tmpl templates partials views
    node_modules vendor fonts _next _nuxt i18n-messages"""
)
_ASSET_FILES = wordset("manifest.json robots.txt asset-manifest.json ngsw.json browserconfig.xml sitemap.xml")
_ASSET_MEDIA = re.compile(r"^(image|font|audio|video)\b|script|/css|font|wasm|manifest")
_TRACKER_DOMAINS = wordset(
    """google-analytics.com analytics.google.com googletagmanager.com doubleclick.net googlesyndication.com
    googleadservices.com segment.io segment.com mixpanel.com amplitude.com hotjar.com hotjar.io fullstory.com
    heapanalytics.com ingest.sentry.io ingest.us.sentry.io ingest.de.sentry.io sentry-cdn.com bugsnag.com
    nr-data.net js-agent.newrelic.com browser-intake-datadoghq.com browser-intake-datadoghq.eu clarity.ms
    bat.bing.com connect.facebook.net logrocket.io lr-ingest.io i.posthog.com plausible.io pendo.io
    intercom.io intercomcdn.com hs-analytics.net track.hubspot.com scorecardresearch.com quantserve.com
    mouseflow.com cloudflareinsights.com wcs.naver.net wcs.naver.com mc.yandex.ru hm.baidu.com criteo.com
    adnxs.com px.ads.linkedin.com ads-twitter.com scarf.sh rudderlabs.com matomo.cloud omtrdc.net demdex.net
    applicationinsights.azure.com dc.services.visualstudio.com api.rollbar.com events.launchdarkly.com"""
)


def is_asset_path(request: Request) -> bool:
    """Whether the path names a static file. `/users/5/delete.json` does not; `/icons/delete.svg` does."""
    if not request.segments or "." not in request.segments[-1]:
        return False
    name = request.segments[-1].lower()
    suffix = name.rpartition(".")[2]
    if suffix in _ASSET_SUFFIXES or name in _ASSET_FILES:
        return True
    if "/_next/data/" in request.path:  # Next.js runs the page's handler to make this JSON
        return False
    directories = [segment.lower() for segment in request.segments[:-1]]
    return suffix in _DATA_SUFFIXES and "api" not in directories and not _ASSET_DIRECTORIES.isdisjoint(directories)


def is_static_file(request: Request) -> bool:
    """Whether it is an asset that cannot be a handler in disguise, as `/users/5/delete.js` and `/a.gif?id=5` can."""
    if not is_asset_path(request) or any(split_words(key)[-1:] == ("id",) for key, _ in request.query):
        return False
    return is_in_asset_directory(request) or not any(map(str.isdigit, request.segments[:-1]))


def is_in_asset_directory(request: Request) -> bool:
    return not _ASSET_DIRECTORIES.isdisjoint(request.segments[:-1])


@lru_cache(maxsize=256)
def is_asset_media(media: str) -> bool:
    return _ASSET_MEDIA.search(media) is not None and "subscription" not in media


@lru_cache(maxsize=1024)
def is_tracker(host: str) -> bool:
    """Whether the host, or a domain above it, belongs to a known analytics or advertising service."""
    labels = host.split(".")
    return any(".".join(labels[start:]) in _TRACKER_DOMAINS for start in range(len(labels) - 1))
