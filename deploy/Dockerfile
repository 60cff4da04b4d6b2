# stackwire beside the container of a service. docs/guides/production.md has the commands.
FROM debian:12 AS build
COPY . /source
RUN /source/scripts/package

# It runs as root, since Docker gives capabilities to no other user.
FROM debian:12-slim
COPY --from=build /source/build/*.deb /tmp/
RUN apt-get update \
  && apt-get install -y --no-install-recommends /tmp/*.deb \
  && rm -rf /tmp/*.deb /var/lib/apt/lists/*
# SIGUSR1 writes its file here.
WORKDIR /tmp
EXPOSE 9222
ENTRYPOINT ["stackwire"]
CMD ["serve", "--host", "0.0.0.0", "--pid", "1", "--keep", "30s", "--rate", "100"]
