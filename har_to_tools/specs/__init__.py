"""Reading specs: OpenAPI, Swagger, GraphQL, WSDL, AsyncAPI and protobuf."""
