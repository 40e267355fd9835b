# yaml-language-server: $schema=../spec.schema.json
spec: 1
name: todo_assistant
server:
  name: todo-assistant
  instructions: Manage each user's tasks.
identity: user_id

agent:
  name: TodoAssistant
  instructions: Help users manage tasks
  # The contract names gpt-4o-mini, which OpenAI shuts down on 2027-01-14, so this takes the Agents SDK's default.

errors:
  invalid_input: TaskValidationError

envelope:
  success: {success: true, message: $message, data: $result}
  error: {success: false, message: $error.message, data: null}
  sentence:
    success:
      - "{message}!"
      - "Title: {data.title}"
      - "ID: {data.id}"
      - "Tasks: {data.tasks}"

tables:
  users:
    owner: id
    fill: first_call
    columns:
      id: {type: string, format: uuid, key: true}
      created_at: {auto: create}
  tasks:
    owner: user_id
    columns:
      id: {type: integer, key: true, description: The ID that add_task or list_tasks gave}
      user_id: {references: users}
      title: {type: string, minLength: 1, maxLength: 500, blank: false}
      description: {type: string, maxLength: 5000, nullable: true}
      completed: {type: boolean, default: false}

common:
  properties:
    user_id: tasks.user_id
  required: [user_id]

types:
  Task: {row: tasks, omit: [user_id]}

tools:
  add_task:
    description: Create a new task for the user
    input:
      properties:
        title: tasks.title
        description: tasks.description
      required: [title]
    output: Task
    create:
      table: tasks
      set: {title: $input.title, description: $input.description}
    message: Task created successfully
    lint: {ignore: [parameter-description]} # its contract fixes this schema to the letter
    examples:
      - input: {user_id: &user 550e8400-e29b-41d4-a716-446655440000, title: Buy groceries}
        output:
          success: true
          message: Task created successfully
          data: {id: 1, title: Buy groceries, description: null, completed: false}
        then: {users: [{id: *user}]}

  list_tasks:
    description: List all tasks for the user
    input:
      properties:
        status: {type: string, enum: [all, pending, completed], default: all, description: Which tasks to list}
    output:
      type: object
      properties:
        tasks: {type: array, items: Task}
        count: {type: integer}
      required: [tasks, count]
    list:
      table: tasks
      filters:
        - {when: {status: pending}, where: {completed: false}}
        - {when: {status: completed}, where: {completed: true}}
    returns: {tasks: $rows, count: $total}
    message: Found {result.count} task(s)
    examples:
      - given: &two
          tasks:
            - {id: 1, user_id: *user, title: Buy groceries, description: "Milk, eggs"}
            - {id: 2, user_id: *user, title: Pay rent, completed: true}
        input: {user_id: *user}
        output: {success: true, message: Found 2 task(s), data: {tasks: [{id: 1}, {id: 2}], count: 2}}
      - title: Only pending tasks
        given: *two
        input: {user_id: *user, status: pending}
        output: {data: {tasks: [{title: Buy groceries}]}}
      - title: Only completed tasks
        given: *two
        input: {user_id: *user, status: completed}
        output: {data: {tasks: [{title: Pay rent}]}}

  complete_task:
    description: Mark one of the user's tasks as complete
    input: &one_task
      properties:
        task_id: tasks.id
      required: [task_id]
    output: Task
    update:
      table: tasks
      where: {id: $input.task_id}
      set: {completed: true}
    message: Task completed successfully
    examples:
      - given: *two
        input: {user_id: *user, task_id: 1}
        output: {success: true, message: Task completed successfully, data: {id: 1, completed: true}}

  update_task:
    description: Change the title or description of one of the user's tasks
    input:
      properties:
        task_id: tasks.id
        title: {$ref: tasks.title, description: The new title}
        description: {$ref: tasks.description, description: The new details}
        clear: {type: array, items: {type: string, enum: [description]}, description: Fields to empty}
      required: [task_id]
    output: Task
    update:
      table: tasks
      where: {id: $input.task_id}
      set: {title: $input.title, description: $input.description}
      clear: $input.clear
    message: Task updated successfully
    examples:
      - given: *two
        input: {user_id: *user, task_id: 1, title: Buy fruit}
        output: {success: true, message: Task updated successfully, data: {title: Buy fruit, description: "Milk, eggs"}}

  delete_task:
    description: Delete one of the user's tasks for good
    input: *one_task
    output: Task
    delete:
      table: tasks
      where: {id: $input.task_id}
    message: Task deleted successfully
    examples:
      - given: *two
        input: {user_id: *user, task_id: 2}
        output: {success: true, message: Task deleted successfully, data: {id: 2, title: Pay rent}}
        then: {tasks: [{id: 1}]}
      - title: An unknown task
        input: {user_id: *user, task_id: 9}
        error: Task 9 not found

# `python -m generated.todo_assistant eval` puts these to a model.
evals:
  - ask: Add a task called "Call the dentist".
    calls: [{tool: add_task, input: {title: Call the dentist}}]
    then: {tasks: [{title: Call the dentist, completed: false}]}

  - ask: What do I still have to do?
    given: *two
    calls: [{tool: list_tasks, input: {status: pending}}]
    never: [add_task, complete_task, delete_task]

  - ask: I've bought the groceries.
    given: *two
    calls: [{tool: list_tasks}, {tool: complete_task, input: {task_id: 1}}]
    never: [delete_task]
    then: {tasks: [{id: 1, completed: true}, {id: 2, completed: true}]}

  - ask: Delete task 2.
    given: *two
    calls: [{tool: delete_task, input: {task_id: 2}}]
    then: {tasks: [{id: 1}]}
