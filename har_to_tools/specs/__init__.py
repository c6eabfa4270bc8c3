"""Reads specs into catalogs: OpenAPI, Swagger, GraphQL, WSDL, AsyncAPI and protobuf. Start at `reader`."""
