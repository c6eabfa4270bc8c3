# This file has not been built: no container engine was at hand when it was written.
FROM python:3.13-slim-trixie

# git publishes wikis. tini passes signals on, and reaps the processes that Chromium leaves.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates chromium fonts-liberation git tini tzdata \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/constraints.txt "/source[postgres]"

# Chromium has no sandbox for root. For another user it needs user namespaces, which Docker's default seccomp
# profile forbids: use one that allows clone, setns and unshare. Otherwise each crawl warns, and runs without it.
RUN useradd --uid 10001 --create-home crawler && install -d -o crawler -m 0700 /var/lib/har-crawler
USER 10001
WORKDIR /var/lib/har-crawler

# sites.toml needs output = "/var/lib/har-crawler", listen = "0.0.0.0:8765" and a token.
EXPOSE 8765
ENTRYPOINT ["tini", "--"]
CMD ["har-crawler", "daemon", "--config", "/etc/har-crawler/sites.toml"]
