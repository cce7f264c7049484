# Goes over config/config.yaml, and under --config.
study: paper
platform: fx700
