import type { JSX } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { navigate, projectLink, useAddress } from "../address";
import { write } from "../api/client";
import { useGet } from "../api/hooks";
import { Field, Form } from "../parts/forms";
import { Card, View } from "../parts/page";
import { Empty, Loaded } from "../parts/states";
import { currentToken, may } from "../session";

async function create({ name = "" }: Record<string, string>): Promise<void> {
  const project = await write("post", "/projects", {}, { name: name.trim() });
  navigate(projectLink(project.name));
}

export function Projects(): JSX.Element {
  const { query } = useAddress();
  const projects = useGet("/projects", { limit: 1000 });
  const lone = !query.all && projects.data?.items.length === 1 ? projects.data.items[0]?.name : undefined;
  useLayoutEffect(() => {
    if (lone) navigate(projectLink(lone), "replace");
  }, [lone]);
  return (
    <View title="Projects" note="A project holds the runs of one codebase.">
      <div class="columns">
        <div class="card">
          <Loaded query={projects}>
            {({ items }) =>
              items.length ? (
                <ul class="entries">
                  {items.map(({ name }) => (
                    <li key={name}>
                      <a class="name" href={projectLink(name)}>
                        {name}
                      </a>
                    </li>
                  ))}
                </ul>
              ) : (
                <Empty title="No projects yet">An admin creates one here, or with a first upload.</Empty>
              )
            }
          </Loaded>
        </div>
        {may("admin") && !currentToken()?.project && (
          <Card title="New project">
            <div class="padded">
              <Form submit="Create project" onSubmit={create}>
                <Field label="Name">
                  <input name="name" required maxLength={100} placeholder="my-framework" />
                </Field>
              </Form>
            </div>
          </Card>
        )}
      </div>
    </View>
  );
}
