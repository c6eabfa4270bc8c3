{% macro anchor(name) %}<ac:structured-macro ac:name="anchor"><ac:parameter ac:name="">{{ name }}</ac:parameter></ac:structured-macro>{% endmacro %}
{% macro link(to, text) %}<ac:link ac:anchor="{{ to }}">{% if page_of.get(to, page.title) != page.title %}<ri:page ri:content-title="{{ page_of[to] }}"/>{% endif %}<ac:link-body>{{ text | visible }}</ac:link-body></ac:link>{% endmacro %}
{% macro page_link(title, text) %}<ac:link><ri:page ri:content-title="{{ title }}"/><ac:link-body>{{ text }}</ac:link-body></ac:link>{% endmacro %}
{% macro badge(certainty) %}<ac:structured-macro ac:name="status"><ac:parameter ac:name="colour">{{ {"seen": "Green", "held": "Yellow", "declared": "Blue", "scripts": "Grey"}[certainty.key] }}</ac:parameter><ac:parameter ac:name="title">{{ certainty.label }}</ac:parameter></ac:structured-macro>{% endmacro %}
{% macro type_of(field) %}<code>{{ field.label | visible }}</code>{% for name in field.types %} {{ link(outline.type_anchors[name], name) }}{% endfor %}{% endmacro %}
{% macro table(rows, with_location=false) %}
{% if rows %}
<table><tbody>
<tr><th>Name</th>{% if with_location %}<th>In</th>{% endif %}<th>Type</th><th>Required</th><th>Notes</th></tr>
{% for row in rows %}
<tr><td>{{ "\u2003" * row.depth }}<code>{{ row.field.name | visible }}</code></td>{% if with_location %}<td>{{ row.location }}</td>{% endif %}<td>{{ type_of(row.field) }}</td><td>{{ "yes" if row.field.required }}</td><td>{{ row.notes | cell(link) }}</td></tr>
{% endfor %}
</tbody></table>
{% endif %}
{% endmacro %}
{# Older versions of Confluence have no highlighting for JSON. #}
{% macro code_block(snippet) %}
{% if snippet %}
<ac:structured-macro ac:name="code"><ac:parameter ac:name="language">{{ "js" if snippet.language == "json" else snippet.language }}</ac:parameter><ac:plain-text-body>{{ snippet.text | cdata }}</ac:plain-text-body></ac:structured-macro>
{% endif %}
{% endmacro %}
{% macro left_out(anchor) %}
{% if anchor in page.left_out %}
<p><strong>Left out to fit the size limit:</strong> {{ page.left_out[anchor] }}.</p>
{% endif %}
{% endmacro %}
{% if page.part %}
<p>{{ page_link(page.home, "Introduction and contents") }}. {{ marker }}. Edits to this page are overwritten.</p>
{% else %}
<p>The API of <strong>{{ catalog.display_name | cut | visible }}</strong>. {% if catalog.changed_on %}Last changed on {{ catalog.changed_on | visible }}. {% endif %}
{{ catalog.operations | length }} operations{% if outline.origin %} at <code>{{ outline.origin | cut | visible }}</code>{% endif %}.{% if openapi %} Also as <ac:link><ri:attachment ri:filename="{{ openapi }}"/><ac:link-body>OpenAPI</ac:link-body></ac:link>.{% endif %} {{ marker }}. Edits to this page are overwritten.</p>
{{ outline.credentials | prose(link) }}
{% if outline.introduction %}
<h2>Introduction</h2>
{% endif %}
{% for step in outline.introduction %}
<h3>{{ step.title | visible }}</h3>
{{ step.notes | prose(link) }}{{ code_block(step.command) -}}
{% endfor %}
{{ left_out("introduction") -}}
<h2>Contents</h2>
<ul>{% for certainty in legend %}<li>{{ badge(certainty) }} {{ certainty.meaning }}</li>{% endfor %}</ul>
{% if page.parts %}
<table><tbody>
<tr><th>Page</th></tr>
{% for part in page.parts %}
<tr><td>{{ page_link(part.title, part.part) }}</td></tr>
{% endfor %}
</tbody></table>
{% endif %}
{{ left_out("contents") -}}
{% endif %}
{% if page.contents %}
<table><tbody>
<tr><th>Operation</th><th>Effect</th><th>Evidence</th><th>Request</th></tr>
{% for section in page.contents %}
<tr><td>{{ link(section.anchor, section.operation.name | cut) }}</td><td>{{ section.operation.effect }}</td><td>{{ section.certainty.label }}</td><td><code>{{ section.operation.target | cut | visible }}</code></td></tr>
{% endfor %}
</tbody></table>
{% endif %}
{% for tag, sections in page.tags.items() %}
<h2>{{ tag | cut | capitalize | visible }}</h2>
{% for section in sections %}
{% set operation = section.operation %}
<h3>{{ anchor(section.anchor) }}{{ operation.name | cut | visible }}</h3>
<p>{{ badge(section.certainty) }} {{ operation.summary | cut | visible }}: <code>{{ operation.target | cut | visible }}</code>{% if operation.origin != outline.origin %} at <code>{{ operation.origin | cut | visible }}</code>{% endif %} ({{ section.effect_label }})</p>
{{ section.notes | prose(link) }}{{ table(section.arguments, true) -}}
{% if section.constants %}
<p>Calls also send {% for constant in section.constants %}<code>{{ constant | visible }}</code>{{ "." if loop.last else ", " }}{% endfor %}</p>
{% endif %}
{{ section.command_notes | prose(link) }}{{ code_block(section.command) -}}
{% if section.example_response %}
<p>Example response, with invented values:</p>
{{ code_block(section.example_response) -}}
{% endif %}
{% for response in section.responses %}
<p><strong>{{ response.title }}</strong>{% if response.body %} <code>{{ response.media | visible }}</code>: {{ type_of(response.body) }}{% endif %}{% for code in response.error_codes %}{{ ". Error codes: " if loop.first else ", " }}<code>{{ code | visible }}</code>{% endfor %}</p>
{{ response.notes | prose(link) }}{{ table(response.headers, true) }}{{ table(response.rows) -}}
{% endfor %}
{{ left_out(section.anchor) -}}
{% endfor %}
{% endfor %}
{% for name, rows in page.types.items() %}
{% if loop.first %}
<h2>Types</h2>
{% endif %}
<h3>{{ anchor(outline.type_anchors[name]) }}{{ name | cut | visible }}</h3>
{{ outline.type_notes(name) | prose(link) if rows }}{{ table(rows) }}{{ left_out(outline.type_anchors[name]) -}}
{% endfor %}
