# From the repository's root: docker build --file deploy/Dockerfile --tag moorline:0.2.0 .

# The full image has a compiler, for platforms where a dependency ships no wheel.
FROM python:3.11.13-bookworm AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY streams streams
# As constraints, the lock file pins what Moorline needs and brings in none of the test tools.
RUN python -m venv --without-pip /opt/moorline \
 && pip --python /opt/moorline/bin/python install --no-cache-dir --constraint requirements.lock .

FROM python:3.11.13-slim-bookworm
COPY --from=build /opt/moorline /opt/moorline
ENV PATH=/opt/moorline/bin:$PATH PYTHONUNBUFFERED=1 HOME=/tmp USER=moorline
USER 65532:65532
WORKDIR /tmp
ENTRYPOINT ["moorline"]
CMD ["--help"]
