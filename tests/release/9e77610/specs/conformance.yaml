# What the MCP conformance suite's server scenarios ask for, under the names that they use.
spec: 1
name: conformance

tools:
  test_simple_text: {description: Give a line of text., handler: "conformance_logic:text"}
  test_image_content: {description: Give a picture., handler: "conformance_logic:image"}
  test_audio_content: {description: Give a sound., handler: "conformance_logic:audio"}
  test_embedded_resource: {description: Give a file., handler: "conformance_logic:file"}
  test_multiple_content_types: {description: "Give text, a picture and a file.", handler: "conformance_logic:mixed"}
  test_error_handling: {description: Fail., handler: "conformance_logic:fail"}
  test_tool_with_progress: {description: Report progress three times., handler: "conformance_logic:progress"}
  measure_image:
    description: Give a picture beside structured data.
    output: {type: object, properties: {width: {type: integer}}, required: [width]}
    handler: conformance_logic:measure

resources:
  static_text: {description: Some text., uri: "test://static-text", text: Rain at noon.}
  static_binary: {description: A picture., uri: "test://static-binary", handler: "conformance_logic:image"}
  source: {description: A file., uri: "test://source", file: conformance_logic.py}
  watched: {description: Text to subscribe to., uri: "test://watched-resource", text: This never changes.}
  example: {description: Text to embed., uri: "test://example-resource", text: An example.}
  data:
    description: Data about an id.
    uri: "test://template/{id}/data"
    input: {properties: {id: {type: string, enum: ["123", "456"]}}}
    mime_type: application/json
    text: '{{"id": "{input.id}"}}'

prompts:
  test_simple_prompt: {description: One message., messages: [Say hello.]}
  test_prompt_with_arguments:
    description: A message with two arguments.
    input:
      properties:
        arg1: {type: string, enum: [testValue1, other]}
        arg2: {type: string}
      required: [arg1, arg2]
    messages: ["Compare {input.arg1} with {input.arg2}."]
  test_prompt_with_embedded_resource:
    description: Any resource, and a question about it.
    input: {properties: {resourceUri: {type: string}}, required: [resourceUri]}
    messages: [{resource: $input.resourceUri}, Sum that up.]
  test_prompt_with_image:
    description: A picture, and a question about it.
    messages: [{resource: "test://static-binary"}, What is this?]
