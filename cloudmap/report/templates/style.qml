<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22.0" styleCategories="Symbology">
  <pipe>
  {% if own.map.statistic == "applicable" %}
    <rasterrenderer type="paletted" band="1" opacity="1" alphaBand="-1">
      <colorPalette>
      {% for value, colour in own.scale.stops %}
        <paletteEntry value="{{ value | int }}" color="{{ colour }}" alpha="255" label="{{ 'inside' if value else 'outside' }}"/>
      {% endfor %}
      </colorPalette>
    </rasterrenderer>
  {% else %}
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" alphaBand="-1" classificationMin="{{ own.scale.low }}" classificationMax="{{ own.scale.high }}">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" classificationMode="1" clip="0" minimumValue="{{ own.scale.low }}" maximumValue="{{ own.scale.high }}">
        {% for value, colour in own.scale.stops %}
          <item value="{{ value }}" color="{{ colour }}" alpha="255" label="{{ (value | number ~ ' ' ~ own.map.unit) | trim }}"/>
        {% endfor %}
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  {% endif %}
  </pipe>
</qgis>
