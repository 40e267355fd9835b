spec: 1
name: api
lenient: true
strict: encoded

api:
  base_url: http://127.0.0.1:9
  send_defaults: false
