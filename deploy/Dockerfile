# From the top of the checkout: docker build -f deploy/Dockerfile -t opflake .
FROM debian:12 AS build
WORKDIR /src
COPY deploy/install-packages deploy/packages deploy/
RUN deploy/install-packages build package
COPY . .
RUN cmake --preset release -DOPFLAKE_TESTS=OFF && cmake --build build --target package

FROM debian:12-slim
COPY --from=build /src/build/opflake_*.deb /tmp/
RUN apt-get update \
 && apt-get install -y --no-install-recommends /tmp/opflake_*.deb ca-certificates \
 && rm -r /var/lib/apt/lists/* /tmp/opflake_*.deb \
 && install -d -o opflake -g opflake -m 0700 /var/lib/opflake
USER opflake
WORKDIR /var/lib/opflake
ENV OPFLAKE_DATA=/var/lib/opflake OPFLAKE_LISTEN=0.0.0.0:8470
EXPOSE 8470
ENTRYPOINT ["opflake"]
CMD ["serve"]
