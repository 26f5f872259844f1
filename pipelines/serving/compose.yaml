# docker compose -f pipelines/serving/compose.yaml up
services:
  serving:
    image: tensorflow/serving:2.21.0
    platform: linux/amd64 # The image is built for x86-64 only.
    command:
      - --model_config_file=/models/models.config
      - --model_config_file_poll_wait_seconds=60
      - --enable_batching=true
      - --batching_parameters_file=/etc/kdc/batching.config
    # The server asks no one who they are, so only this machine may reach it.
    ports:
      - 127.0.0.1:8500:8500 # gRPC
      - 127.0.0.1:8501:8501 # REST
    volumes:
      - ../../saved_models:/models:ro
      - ./batching.config:/etc/kdc/batching.config:ro
    restart: unless-stopped
