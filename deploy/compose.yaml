# The count and the console on one machine. Put your cameras in site/facestream.toml; docs/deploy.md has the rest.
name: facestream

services:
  facestream:
    image: facestream
    pull_policy: build
    build:
      context: ..
      dockerfile: deploy/Containerfile
      args:
        EXTRAS: doors,sso,tasks
    # One process counts and serves, so there is one writer.
    command: [run, --serve]
    environment:
      FACESTREAM_CONFIG: /etc/facestream/facestream.toml
      FACESTREAM_SECRETS: /etc/facestream/secrets
      FACESTREAM_WEB__HOST: 0.0.0.0
    ports:
      # Set a certificate under [web] before you publish it beyond this machine.
      - ${CONSOLE_ADDRESS:-127.0.0.1}:8470:8470
    volumes:
      - ./site:/etc/facestream:ro
      - data:/var/lib/facestream
    tmpfs:
      - /tmp:mode=1777
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Time for the count to store what is in hand.
    stop_grace_period: 2m
    restart: unless-stopped

volumes:
  data:
