$schema: https://json-schema.org/draft/2020-12/schema
description: "config/builds.yaml, as variant: target: family: flags"
type: object
additionalProperties: false
required: [builds]
properties:
  builds:
    type: object
    required: [native]
    propertyNames:
      description: a name of letters, digits, _ and -, other than package and peer
      pattern: "^(?!(package|peer)$)[A-Za-z0-9][A-Za-z0-9_-]*$"
    additionalProperties:
      type: object
      minProperties: 1
      propertyNames: { enum: [x86_64, a64fx, aarch64, any] }
      additionalProperties:
        type: object
        minProperties: 1
        propertyNames: { enum: [gcc, clang, any] }
        additionalProperties: { type: string }
