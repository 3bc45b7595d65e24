# From the repository's root: docker build -f deploy/Dockerfile -t interwoven .
FROM python:3.14-slim AS build
COPY . /source
RUN python -m venv /opt/interwoven
RUN /opt/interwoven/bin/pip install --no-cache-dir -c /source/requirements-dev.txt "/source[avro,mqtt]"

FROM python:3.14-slim
COPY --from=build /opt/interwoven /opt/interwoven
# Kernels for any processor of this architecture, since those for another model would be compiled again at each start.
ENV PATH=/opt/interwoven/bin:$PATH \
    NUMBA_CPU_NAME=generic \
    NUMBA_CACHE_DIR=/var/cache/interwoven \
    MPLCONFIGDIR=/tmp \
    INTERWOVEN_METRICS_HOST=0.0.0.0
# numba reads its cache only if it may write there. Group 0 is for platforms that choose the user.
RUN interwoven compile && chown -R 10001:0 /var/cache/interwoven && chmod -R g=u /var/cache/interwoven
USER 10001:0
EXPOSE 9464
ENTRYPOINT ["interwoven"]
CMD ["worker"]
